"""The endless, seeded sequence of training photographs.

Scenes cost most and photographs least, so each scene is painted many times and each picture photographed
several. Everything is a function of its own number, so a run can resume at any step.
"""

from functools import lru_cache, partial

import numpy as np

from training import paints, pictures, scenes
from training.chance import Rng

SEED = 2015
PHOTOGRAPHS_PER_PICTURE = 6
PICTURES_PER_SCENE = 20
PICTURES_PER_TEXTURE = 2
WINDOW = 128
"""Each draw is among this many of the newest."""


def _rng(kind: int, number: int) -> Rng:
    return np.random.default_rng([SEED, kind, number])


def _recent(rng: Rng, newest: int) -> int:
    return max(0, newest - int(rng.integers(WINDOW))) if newest >= WINDOW else int(rng.integers(newest + 8))


_kept = partial(lru_cache, maxsize=WINDOW * 3 // 2)
_scene = _kept()(lambda number: scenes.scene(_rng(0, number)))
_texture = _kept()(lambda number: paints.texture(_rng(1, number)))
_relief = _kept()(lambda number: paints.relief(_rng(2, number)))


@_kept()
def _picture(number: int) -> pictures.Picture:
    rng = _rng(3, number)
    return pictures.picture(
        rng,
        _scene(_recent(rng, number // PICTURES_PER_SCENE)),
        lambda: _texture(_recent(rng, number // PICTURES_PER_TEXTURE)),
        lambda: _relief(_recent(rng, number // PICTURES_PER_SCENE)),
    )


def photograph(number: int, side: int) -> pictures.Photograph:
    rng = _rng(4, number)
    return pictures.photograph(rng, _picture(_recent(rng, number // PHOTOGRAPHS_PER_PICTURE)), side)
