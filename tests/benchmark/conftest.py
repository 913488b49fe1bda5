import numpy as np
import pytest

from analysis import images


@pytest.fixture
def mit_like(tmp_path):
    """Makes small random objects in the layout of MIT's archive."""

    def make(*names):
        generator = np.random.default_rng(0)
        for name in names:
            folder = tmp_path / "mit" / "data" / name
            reflectance = np.kron(generator.uniform(0.1, 1, (4, 5, 3)), np.ones((10, 10, 1)))
            shading = np.linspace(0.2, generator.uniform(0.5, 1), 50) * np.ones((40, 1))
            layers = {"reflectance": reflectance, "shading": shading, "mask": np.ones_like(shading)}
            for layer, values in (layers | {"diffuse": reflectance * shading[..., None]}).items():
                images.write_image(folder / f"{layer}.png", images.quantize(values, np.uint16))
        return tmp_path / "mit"

    return make
