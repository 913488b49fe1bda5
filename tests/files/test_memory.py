import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest

from analysis import memory
from analysis.errors import InputError

CAPPED = """
import resource, sys
from station.cli.app import main
resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
for line in sys.argv[1:]:
    try:
        main(line.split())
    except SystemExit as stop:
        print(stop.code)
"""


def claimed_png(path, columns, rows):
    """Only a header, so the refusal must come before any decoding."""
    header = b"IHDR" + struct.pack(">IIBBBBB", columns, rows, 8, 2, 0, 0, 0)
    path.write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\r" + header + zlib.crc32(header).to_bytes(4) + b"\0\0\0\0IDAT")


def test_an_image_that_will_not_fit_is_refused_from_its_header(here):
    claimed_png(here / "big.png", 16000, 12400)
    commands = [
        "decompose big.png -o out",
        "score big.png big.png --metric si-mse",
        f"fuse {'big.png ' * 30} -o out.tif",
        "defocus big.png big.png -o out",
        "upsample big.png --guide big.png -o out.tif",
    ]
    done = subprocess.run([sys.executable, "-c", CAPPED, *commands], capture_output=True, text=True)
    assert done.stdout.split() == ["2"] * 5, done.stderr
    assert (done.stderr.count("16000x12400"), done.stderr.count("address space")) == (5, 4)


@pytest.mark.parametrize(
    ("membership", "folder", "files", "stat"),
    [
        ("0::/job/step", "job", ("memory.max", "memory.current"), "inactive_file"),
        (
            "4:memory:/job/step",
            "memory/job",
            ("memory.limit_in_bytes", "memory.usage_in_bytes"),
            "total_active_file",
        ),
        ("0::/seen/from/outside", "", ("memory.max", "memory.current"), "active_file"),
    ],
)
def test_the_tightest_limit_counts_and_cached_files_give_way(
    here, monkeypatch, membership, folder, files, stat
):
    texts = {
        "proc/self/cgroup": f"3:cpu:/\n{membership}\n",
        "proc/meminfo": "MemAvailable:  3000000 kB\nSwapFree: 1000000 kB\n",
        "groups/job/step/memory.max": "max\n",
    }
    limits = dict(
        zip((*files, "memory.stat"), ("2000000000", "1500000000", f"{stat} 500000000"), strict=True)
    )
    monkeypatch.setattr(memory, "PROC", here / "proc")
    monkeypatch.setattr(memory, "CGROUPS", here / "groups")
    limited = {f"groups/{folder}/{name}": text for name, text in limits.items()}
    for written, free, named in ((texts, 4.096e9, "this computer"), (limited, 1e9, "container")):
        for name, text in written.items():
            (here / name).parent.mkdir(parents=True, exist_ok=True)
            (here / name).write_text(text)
        memory.require(0.99 * free, "It")
        with pytest.raises(InputError, match=named):
            memory.require(1.01 * free, "It")


@pytest.mark.parametrize(
    "allocate", [lambda: np.empty(1 << 60, "u1"), lambda: cv2.resize(np.ones((2, 2)), (1 << 28, 1 << 28))]
)
def test_an_allocation_that_fails_is_named(allocate):
    with pytest.raises(InputError, match="memory ran out"), memory.exhaustion_named():
        allocate()
