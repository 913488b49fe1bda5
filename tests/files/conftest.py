import cv2
import numpy as np
import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def saved_images(real_data):
    return real_data / "saved_images"


@pytest.fixture(scope="session")
def photo():
    """8-bit sRGB, smooth enough to survive lossy formats."""
    coarse = np.random.default_rng(0).uniform(40, 215, (4, 6, 3))
    return cv2.resize(coarse, (96, 64)).round().astype(np.uint8)
