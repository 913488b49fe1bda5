from dataclasses import replace

import numpy as np
import pytest

from benchmarks.flaws import REFERENCE, UnluckyOperator
from benchmarks.mishaps import Mishap
from benchmarks.simulated import new_station, rig_of
from drivers.sim.state import Faults


@pytest.mark.parametrize(("when", "dimmed"), [(0.25, 3), (0.75, 1)])
def test_a_mishap_strikes_at_its_frame_and_the_answer_follows_the_middle_one(tmp_path, when, dimmed):
    settings = {"capture_frames": 4, "capture_conditions": [REFERENCE], "depth_driver": "none"}
    station = new_station(tmp_path / "data", 120, **settings)
    dimming = Mishap("", "gray", when, lambda faults, _: replace(faults, gains={"left": 0.5, "right": 0.5}))
    operator = UnluckyOperator(rig_of(station), Faults(), [dimming])
    operator.sweep(station, "vase", "gray")
    frames = station.dataset.scene("vase").bursts("gray")[REFERENCE].frames
    levels = np.array([frame.mosaic().samples.mean() for frame in frames])
    assert list(levels < 0.9 * levels[0]) == [False] * (4 - dimmed) + [True] * dimmed
    assert operator.reference_state.faults.gains.get("left", 1) == (0.5 if dimmed > 1 else 1)
