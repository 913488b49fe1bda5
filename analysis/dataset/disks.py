"""Whether two folders would be lost with the same disk."""

import os
from pathlib import Path

_SYSFS = Path("/sys")
_MOUNTS = Path("/proc/self/mounts")


def share_a_disk(one: Path, other: Path) -> bool:
    """Partitions, logical volumes and subvolumes count as the disks that they lie on."""
    return one.stat().st_dev == other.stat().st_dev or bool(_disks_of(one) & _disks_of(other))


def _disks_of(path: Path) -> set[Path]:
    number = path.stat().st_dev
    device = _SYSFS / "dev/block" / f"{os.major(number)}:{os.minor(number)}"
    return _disks_under(device if device.exists() else _mounted_device(path.resolve()))


def _disks_under(device: Path | None) -> set[Path]:
    if device is None or not device.exists():
        return set()
    device = device.resolve()
    if (device / "partition").exists():
        return _disks_under(device.parent)
    return {disk for part in device.glob("slaves/*") for disk in _disks_under(part)} or {device}


def _mounted_device(path: Path) -> Path | None:
    """Btrfs and FUSE give their files a device number that belongs to no disk."""
    lines = os.fsdecode(_MOUNTS.read_bytes()).splitlines() if _MOUNTS.exists() else []
    sources = {Path(point.replace("\\040", " ")): source for source, point, *_ in map(str.split, lines)}
    source = next((sources[point] for point in (path, *path.parents) if point in sources), "")
    return _SYSFS / "class/block" / Path(source).resolve().name if source.startswith("/dev/") else None
