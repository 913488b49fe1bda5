"""`make bench`: every benchmark's rows as one Markdown table. Name some to run only those."""

import os
import subprocess
import sys

NAMES = (
    "accuracy",
    "physics",
    "flaws",
    "full_size",
    "commands",
    "campaign",
    "soak",
    "sweep",
    "calibration",
    "depth",
    "focus",
    "rgbf",
    "methods",
    "scoreboard",
    "photometric",
    "gui",
)

if not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
print("| What | Measured | Target | |\n|---|---|---|---|", flush=True)
failed = [
    name
    for name in sys.argv[1:] or NAMES
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode
]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
