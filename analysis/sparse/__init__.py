"""The one package that solves sparse systems."""

from analysis.sparse.general import solve_spd

__all__ = ["solve_spd"]
