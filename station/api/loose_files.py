"""The commands that need no dataset. Each is a function of `analysis`, over files."""

from analysis.benchmark.run import run_benchmark
from analysis.benchmark.score import score_files
from analysis.calibration.board import write_board
from analysis.decompose.files import decompose_files
from analysis.depth.upsample import upsample_files
from analysis.focus.commands import defocus_to_folder, fuse_to_file
from analysis.images import develop_to_file
from analysis.photometric import solve_files as photometric_files

__all__ = [
    "decompose_files",
    "defocus_to_folder",
    "develop_to_file",
    "fuse_to_file",
    "photometric_files",
    "run_benchmark",
    "score_files",
    "upsample_files",
    "write_board",
]
