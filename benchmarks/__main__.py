"""`make bench`: every benchmark's rows as one Markdown table. Name some to run only those."""

import os
import subprocess
import sys
from shutil import which

from benchmarks.measure import DATA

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

NEEDS = {
    "GNU time": (which("time"), NAMES),
    f"the public data in {DATA} (or STATION_TEST_DATA)": (
        DATA.is_dir(),
        ("physics", "calibration", "depth", "focus", "rgbf", "methods", "scoreboard", "photometric"),
    ),
    f"the scripts in {DATA.parent / 'tools'}": ((DATA.parent / "tools").is_dir(), ("physics", "focus")),
    "enfuse and hugin-tools": (which("enfuse") and which("align_image_stack"), ("focus",)),
}
"""What is not in the repository: whether it is here, and which benchmarks need it."""

wanted = sys.argv[1:] or list(NAMES)
for need, (found, names) in NEEDS.items():
    if not found and (skipped := [name for name in wanted if name in names]):
        print(f"Skipping {', '.join(skipped)}, for lack of {need}.", file=sys.stderr)
        wanted = [name for name in wanted if name not in skipped]
if not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
print("| What | Measured | Target | |\n|---|---|---|---|", flush=True)
failed = [name for name in wanted if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
