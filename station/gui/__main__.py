"""What the desktop entry starts."""

import sys

from station.cli.app import main

main(["gui", *sys.argv[1:]])
