"""The noise curve as an SVG figure."""

import math

from analysis.calibration.records import NoiseCalibration

_COLOURS = ("#d62728", "#2ca02c", "#1f77b4")
_LEFT, _TOP, _WIDTH, _HEIGHT = 70, 40, 540, 300


def noise_svg(noise: NoiseCalibration) -> str:
    highest = 100 * max(max((*p.predicted, *(p.temporal or ()), *(p.spatial or ()))) for p in noise.curve)
    decade = 10 ** math.floor(math.log10(highest / 5))
    tick = next(decade * size for size in (1, 2, 5, 10) if 5 * decade * size >= highest)
    ticks = math.ceil(highest / tick)

    def place(frames: float, percent: float) -> tuple[float, float]:
        x, y = (frames - 1) / (noise.frames - 1), percent / (ticks * tick)
        return round(_LEFT + x * _WIDTH, 1), round(_TOP + (1 - y) * _HEIGHT, 1)

    parts = [
        _text(340, 20, "Dots: between groups of frames. Lines: 1/sqrt(n). Dashes: across the patch."),
        _text(340, 385, f"Frames averaged, on {noise.region}"),
        f'<g transform="rotate(-90)">{_text(-190, 18, "Standard deviation, % of the white level")}</g>',
    ]
    for number in range(ticks + 1):
        x, y = place(1, number * tick)
        parts += [f'<path d="M{x} {y}h{_WIDTH}" stroke="#ddd"/>', _text(x - 22, y + 4, f"{number * tick:g}")]
    for frames in range(1, noise.frames + 1, math.ceil(noise.frames / 20)):
        parts.append(_text(place(frames, 0)[0], _TOP + _HEIGHT + 20, str(frames)))
    for channel, colour in enumerate(_COLOURS):
        predicted, temporal, spatial = (
            [place(p.frames, 100 * getattr(p, kind)[channel]) for p in noise.curve if getattr(p, kind)]
            for kind in ("predicted", "temporal", "spatial")
        )
        for line, dashes in ((predicted, "none"), (spatial, "4 4")):
            points = " ".join(f"{x},{y}" for x, y in line)
            parts.append(
                f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-dasharray="{dashes}"/>'
            )
        parts += [f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in temporal]
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 400" style="font: 12px sans-serif">'
    return "\n".join([head, '<rect width="640" height="400" fill="white"/>', *parts, "</svg>\n"])


def _text(x: float, y: float, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="middle">{words}</text>'
