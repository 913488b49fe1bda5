from .capturing import PassResult
from .loose_files import (
    decompose_files,
    defocus_to_folder,
    develop_to_file,
    fuse_to_file,
    photometric_files,
    run_benchmark,
    score_files,
    upsample_files,
    write_board,
)
from .rehearsal import run_demo
from .running import Ran
from .scenes import Checked
from .station import Station
from .values import (
    MAX_FRAMES,
    MAX_SLICES,
    RIGS,
    Changes,
    Estimate,
    LampSettings,
    Misplaced,
    PassOverview,
    Refusal,
    SceneStatus,
    Settings,
    TakeOverview,
    WheelSettings,
)

__all__ = [
    "MAX_FRAMES",
    "MAX_SLICES",
    "RIGS",
    "Changes",
    "Checked",
    "Estimate",
    "LampSettings",
    "Misplaced",
    "PassOverview",
    "PassResult",
    "Ran",
    "Refusal",
    "SceneStatus",
    "Settings",
    "Station",
    "TakeOverview",
    "WheelSettings",
    "decompose_files",
    "defocus_to_folder",
    "develop_to_file",
    "fuse_to_file",
    "photometric_files",
    "run_benchmark",
    "run_demo",
    "score_files",
    "upsample_files",
    "write_board",
]
