"""The order in which the wheels reach a set of conditions soonest."""

import numpy as np
from numpy.typing import NDArray

_MOST_STARTS = 16


def shortest_route(travel: NDArray[np.int_]) -> list[int]:
    """A short way from place 0 through all the others, given the (places, places) whole costs between them."""
    unbeatable = len(np.unique(travel, axis=0)) - 1  # one slot for each place at which the wheels differ
    best: list[int] = []
    for second in range(1, min(len(travel), _MOST_STARTS + 1)):
        route = _untangled(_nearest_first(travel, second), travel)
        if not best or _length(route, travel) < _length(best, travel):
            best = route
        if _length(best, travel) <= unbeatable:
            break
    return best


def _length(route: list[int], travel: NDArray[np.int_]) -> int:
    return int(travel[route[:-1], route[1:]].sum())


def _nearest_first(travel: NDArray[np.int_], second: int) -> list[int]:
    route, left = [0, second], travel.astype(float)
    left[:, route] = np.inf
    while len(route) < len(travel):
        route.append(int(left[route[-1]].argmin()))
        left[:, route[-1]] = np.inf
    return route


def _untangled(route: list[int], travel: NDArray[np.int_]) -> list[int]:
    """Reverse stretches for as long as that shortens the route (2-opt)."""
    while True:
        between = np.pad(travel[np.ix_(route, route)], (0, 1))  # the route may end anywhere
        legs = between.diagonal(1)
        change = np.triu(between[:-1, :-1] + between[1:, 1:] - legs[:, None] - legs, 1)
        before, last = divmod(int(change.argmin()), len(route))
        if change[before, last] >= 0:
            return route
        route[before + 1 : last + 1] = route[last:before:-1]
