"""The Kinect v2, through libfreenect2."""

from drivers.child import Overdue
from drivers.depth.freenect import CHECK_KINECT, DEVICE
from drivers.depth.isolated import START_S, IsolatedDepthCamera


class Kinect(IsolatedDepthCamera):
    device = DEVICE
    family = "Kinect v2"
    worker = "drivers.depth.freenect:Freenect"
    check = CHECK_KINECT


def honours_timeouts(patience_s: float = 3.0) -> bool:
    """Whether the installed libfreenect2 ever gives up a wait. Needs no device."""
    child = Kinect().child
    child.start()
    try:
        child.call("serial_numbers", deadline_s=START_S)  # Loading the library is not part of the wait.
        child.call("wait_in_vain", deadline_s=patience_s)
    except Overdue:
        return False
    finally:
        child.kill()
    return True
