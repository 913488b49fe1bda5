"""The self-contained HTML report of each scene."""
