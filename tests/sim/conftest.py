import io

import numpy as np
import pytest
import rawpy

from drivers.protocols import Exposure
from drivers.sim.rig import Rig
from drivers.sim.state import RigSpec


@pytest.fixture
def rig():
    return Rig(RigSpec(240, 160))


@pytest.fixture
def shoot():
    """Mosaics as LibRaw decodes them, in saturations, after changing the rig's state."""

    def run(rig, exposure_s=0.4, f_number=16, iso=200, frames=1, **changes):
        rig.update(**changes)
        mosaics = []
        for _ in range(frames):
            with rawpy.imread(io.BytesIO(rig.expose(Exposure(exposure_s, f_number, iso)))) as raw:
                mosaics.append(raw.raw_image_visible.astype(float))
        sensor = rig.sensor
        return np.squeeze((np.array(mosaics) - sensor.black_dn) / (sensor.saturation_dn - sensor.black_dn))

    return run
