"""What the desktop entry starts, with a dataset's folder or none."""

import os
import sys
from pathlib import Path

from analysis.errors import AnalysisError
from station.gui.launch import launch

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the workers inherit it; more threads only spin
try:
    sys.exit(launch(Path(sys.argv[1]) if sys.argv[1:] else None))
except AnalysisError as error:
    sys.exit(f"Error: {error}")
