"""How a surface answers one light: a matte body under a glossy skin.

    value = reflectance * (matte + ambient) + gloss * lobe

Each function takes numbers or arrays, so that the compiled loops and NumPy share it.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

ZERO, HALF, ONE, TWO, THREE, FOUR = np.array([0, 0.5, 1, 2, 3, 4], np.float32)
_GRAZING = np.float32(0.2)
GLOSS, ROUGHNESS, SKIN = range(3)
"""The rows of a material. Gloss is the skin's reflectance head on, and roughness the lobe's width."""


@register_jitable(inline="always")
def transmitted(cosine: Any, skin: Any) -> Any:
    """The light that passes the skin at a slant, against head on."""
    slant = ONE - np.maximum(cosine, ZERO)
    return ONE - np.maximum(skin, ZERO) * slant * slant * slant


@register_jitable(inline="always")
def matte(to_light: Any, to_view: Any, between: Any, skin: Any) -> tuple[Any, Any, Any]:
    """The body's shading, and its slopes by the light's and the view's cosine. `between` is theirs to each other.

    A skin of 0 is Lambert's law, and 0.5 is near Fresnel's for plastic. Below 0 the surface is bare and rough, and
    sends light back towards its lamp (Oren and Nayar, 1994). The shading goes on below 0, to draw a fit back.
    """
    lit, passed = np.maximum(to_light, ZERO), transmitted(to_light, skin)
    slope = passed + THREE * np.maximum(skin, ZERO) * lit * (ONE - lit) * (ONE - lit)
    back = between - lit * to_view
    higher = ONE / np.maximum(np.maximum(lit, to_view), _GRAZING)
    rough = np.maximum(-skin, ZERO) * higher * np.float32(back > ZERO)
    by_light = np.float32(lit > to_view)
    return (
        to_light * passed + rough * lit * back,
        slope + rough * ((ONE - by_light) * back - lit * to_view),
        -rough * lit * (lit + (ONE - by_light) * back * higher),
    )


@register_jitable(inline="always")
def lobe(to_light: Any, to_half: Any, to_view: Any, roughness: Any) -> tuple[Any, Any]:
    """The GGX lobe of Walter et al. (2007) with Schlick's masking, and its slope by the half vector's cosine."""
    lit, square, k = np.maximum(to_light, ZERO), roughness * roughness, HALF * roughness
    narrow = ONE / (ONE - np.minimum(to_half * to_half, ONE) * (ONE - square))
    masking = FOUR * (lit * (ONE - k) + k) * (np.maximum(to_view, ZERO) * (ONE - k) + k)
    value = square * narrow * narrow * lit / masking
    return value, FOUR * value * narrow * to_half * (ONE - square)
