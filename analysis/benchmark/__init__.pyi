from .compare import try_methods
from .entrants import Entrant, from_command, from_folder, from_function
from .run import open_suite, run_benchmark
from .score import score_files
from .tables import Report

__all__ = [
    "Entrant",
    "Report",
    "from_command",
    "from_folder",
    "from_function",
    "open_suite",
    "run_benchmark",
    "score_files",
    "try_methods",
]
