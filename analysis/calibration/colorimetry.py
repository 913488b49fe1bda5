"""CIELAB under D50, and the CIEDE2000 difference (Sharma, Wu and Dalal, 2005)."""

import numpy as np

from analysis.arrays import Array

_SRGB_TO_XYZ_D50 = np.array(
    [[0.4360747, 0.3850649, 0.1430804], [0.2225045, 0.7168786, 0.0606169], [0.0139322, 0.0971045, 0.7141733]]
)
_SRGB_TO_RELATIVE_XYZ = _SRGB_TO_XYZ_D50 / _SRGB_TO_XYZ_D50.sum(axis=1, keepdims=True)
_TO_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])
_TOE = 6 / 29


def lab_from_linear(rgb: Array) -> Array:
    """From linear sRGB, (..., 3), adapted to D50 by the Bradford transform."""
    xyz = rgb @ _SRGB_TO_RELATIVE_XYZ.T
    roots = np.where(xyz > _TOE**3, np.cbrt(xyz), xyz / (3 * _TOE**2) + 4 / 29)
    return np.asarray(roots @ _TO_LAB.T - (16, 0, 0))


def linear_from_lab(lab: Array) -> Array:
    roots = np.add(lab, (16, 0, 0)) @ np.linalg.inv(_TO_LAB).T
    xyz = np.where(roots > _TOE, roots**3, (roots - 4 / 29) * 3 * _TOE**2)
    return np.asarray(xyz @ np.linalg.inv(_SRGB_TO_RELATIVE_XYZ).T)


def delta_e(one: Array, other: Array) -> Array:
    """CIEDE2000 between Lab colours, (..., 3)."""
    lab = np.stack(np.broadcast_arrays(one, other))
    lightness, a, b = np.moveaxis(lab, -1, 0)
    stretched = a * (1.5 - 0.5 * _vividness(np.hypot(a, b).mean(axis=0))) + 1j * b
    chroma, turn = np.abs(stretched), np.angle(stretched[1] * stretched[0].conj())
    mean_chroma, hue = chroma.mean(axis=0), (np.angle(stretched[0]) + turn / 2) % (2 * np.pi)
    terms = ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.20, 4, -63))
    hue_scale = 1 + sum(size * np.cos(order * hue + np.radians(phase)) for size, order, phase in terms)
    from_middle = (lightness.mean(axis=0) - 50) ** 2
    in_lightness = (lightness[1] - lightness[0]) / (1 + 0.015 * from_middle / np.sqrt(20 + from_middle))
    in_chroma = (chroma[1] - chroma[0]) / (1 + 0.045 * mean_chroma)
    in_hue = 2 * np.sqrt(chroma.prod(axis=0)) * np.sin(turn / 2) / (1 + 0.015 * mean_chroma * hue_scale)
    blue = np.radians(60) * np.exp(-(((np.degrees(hue) - 275) / 25) ** 2))
    coupling = -2 * _vividness(mean_chroma) * np.sin(blue)
    return np.asarray(np.sqrt(in_lightness**2 + in_chroma**2 + in_hue**2 + coupling * in_chroma * in_hue))


def _vividness(chroma: Array) -> Array:
    return np.asarray(np.sqrt(chroma**7 / (chroma**7 + 25.0**7)))
