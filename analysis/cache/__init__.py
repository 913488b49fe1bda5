"""The one cache behind `derived/`."""

from analysis.cache.entry import Entry, prune

__all__ = ["Entry", "prune"]
