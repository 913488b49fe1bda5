"""A stand-in for pylibfreenect2 0.1.4: its names and signatures, and its ways of failing.

Where the binding would touch a null pointer, this segfaults. The JSON file named by KINECT_STANDIN says
what is plugged in and what is wrong; `<that file>.emitter` exists while the emitter is on.
"""

import ctypes
import enum
import json
import os
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

_WORLD = Path(os.environ["KINECT_STANDIN"])
_EMITTER = _WORLD.with_suffix(".emitter")
_FACTORY = {"fx": 365.456, "fy": 365.456, "cx": 254.878, "cy": 205.395}
_FACTORY |= {"k1": 0.0905, "k2": -0.268, "k3": 0.0951, "p1": 1e-3, "p2": 2e-3}


def _world():
    return json.loads(_WORLD.read_text())


def _faulty(name):
    return name in _world()["faults"]


def _segfault():
    signal.raise_signal(signal.SIGSEGV)


def _hang_holding_the_gil():
    while True:
        ctypes.PyDLL(None).sleep(1000)


class FrameType(enum.IntEnum):
    Color = 1
    Ir = 2
    Depth = 4


_logger = SimpleNamespace(level=3)


def createConsoleLogger(level):
    return SimpleNamespace(level=level)


def setGlobalLogger(logger=None):
    _logger.level = logger.level if logger else 0


def _log_error(text):
    if _logger.level >= 1:
        os.write(2, f"[Error] {text}\n".encode())


class CpuPacketPipeline:
    _owned = False


class Frame:
    def __init__(self, data):
        self._data = data

    def asarray(self, dtype=None):
        return _segfault() if self._data is None else self._data[:]


class FrameMap:
    def __init__(self, take_ownership=False):
        self._frames = {}

    def __getitem__(self, key):
        return Frame(self._frames.get(FrameType[key.title()] if isinstance(key, str) else key))


def _exposed_now():
    """A wall that recedes by 1 mm a column, seen in a mirror, with each kind of invalid value."""
    depth = np.tile(_world()["wall_mm"] + np.arange(512, dtype=np.float32), (424, 1))
    infrared = depth * 10
    depth[0, :4] = 0, -1, np.nan, np.inf
    return {FrameType.Depth: depth[:, ::-1].copy(), FrameType.Ir: infrared[:, ::-1].copy()}


class SyncMultiFrameListener:
    def __init__(self, frame_types=FrameType.Color | FrameType.Ir | FrameType.Depth):
        self._types = frame_types
        self._streaming = False
        self._old = []
        """The pair that is held and the one that is being decoded, both exposed a while ago."""
        self._unreleased = 0

    def waitForNewFrame(self, frame_map=None, milliseconds=-1):
        if not isinstance(frame_map, FrameMap | None):
            raise TypeError("Argument 'frame_map' has incorrect type")
        if _faulty("crashes") or self._unreleased > 3:  # A leak, in fast motion.
            _segfault()
        if not self._streaming or self._types & FrameType.Color or _faulty("no frames"):
            time.sleep(1e6 if milliseconds < 0 or _faulty("ignores timeouts") else milliseconds / 1000)
            return None
        frames = frame_map or FrameMap()
        frames._frames = self._old.pop() if self._old else _exposed_now()
        if frames._frames.get("is old") is None:
            self._old = [_exposed_now() | {"is old": True} for _ in range(2)]
        self._unreleased += 1
        return frames

    def release(self, frame_map):
        for kind in (FrameType.Depth, FrameType.Ir):
            frame_map._frames.pop(kind).fill(-7)
        self._unreleased -= 1


class Freenect2Device:
    def __init__(self, is_null):
        self._is_null = is_null
        self._started = False

    def __getattribute__(self, name):
        if not name.startswith("_") and self._is_null:
            _segfault()
        return super().__getattribute__(name)

    def setIrAndDepthFrameListener(self, listener):
        self._listener = listener

    def getIrCameraParams(self):
        return SimpleNamespace(**(_FACTORY if self._started else dict.fromkeys(_FACTORY, 0.0)))

    def startStreams(self, rgb, depth):
        _EMITTER.touch()
        if _faulty("hangs at start"):
            _hang_holding_the_gil()
        if _faulty("no USB memory"):  # The stream is on, but the library does not count it as started.
            _log_error("failed to submit transfer: LIBUSB_ERROR_IO")
            return
        self._started = self._listener._streaming = depth

    def stop(self):
        if self._listener._streaming:
            self._listener._streaming = False
            _EMITTER.unlink(missing_ok=True)

    def close(self):
        self.stop()


class Freenect2:
    def enumerateDevices(self):
        if _faulty("no permission"):
            _log_error("failed to open Kinect v2: LIBUSB_ERROR_ACCESS")
            return 0
        return len(_world()["serials"])

    def getDeviceSerialNumber(self, idx):
        return _world()["serials"][idx].encode() if idx < self.enumerateDevices() else b""

    def openDevice(self, name, pipeline=None):
        if isinstance(name, str):
            raise TypeError("expected bytes, str found")
        if pipeline._owned:
            _segfault()
        pipeline._owned = True
        _EMITTER.unlink(missing_ok=True)  # libfreenect2 resets the device.
        if _faulty("in use"):
            _log_error("failed to claim interface: LIBUSB_ERROR_BUSY")
        return Freenect2Device(is_null=_faulty("in use") or name.decode() not in _world()["serials"])
