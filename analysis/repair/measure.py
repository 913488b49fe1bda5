"""Measuring a scene's shots against each other: everything that its repairs and its checks need."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from analysis.arrays import Plane
from analysis.lighting import Lighting
from analysis.options import TruthOptions
from analysis.repair import warp
from analysis.repair.blends import blended
from analysis.repair.glare import measure_glare, without_glare
from analysis.repair.lamps import Lamps, measure_lamps
from analysis.repair.records import STILL, Blend, ConditionRepairs, Corrections, Gloss, Motion
from analysis.repair.register import Registration, Source, measure_fringes, register
from analysis.repair.seating import predictions
from analysis.repair.sharp import moved_mosaic
from analysis.repair.sheen import Sheen, measure_sheen
from analysis.repair.sums import Sum, measure_sums, steadied
from analysis.repair.tiles import Tiles
from analysis.shots import Shot, decoded
from analysis.views import LIT_SHARE, View, Views, sum_of_brightness
from analysis.workers.parallel import threaded_map

_BLUR_BY_GLOSS_PX2 = 0.2
"""Gloss fills shadows in and sharpens ridges, which passes for this much of a change of focus."""
_SOURCES_KEPT = 80
"""Each takes about 10 MB at any image size."""
_REGISTER_AGAIN_IMBALANCE = 0.03
"""Lamps out of balance by this much change the shadows' edges enough to bias a registration."""


def source_of(tiles: Tiles, shot: Shot, seating: Motion | None = None) -> Source:
    record = shot.record

    def whole() -> Plane:
        mosaic = shot.mosaic()
        return (
            moved_mosaic(mosaic, record.pattern, lambda image: warp.backward(image, seating))
            if seating
            else mosaic
        )

    gathered = tiles.gather(whole()) if seating else decoded(tiles.gather(shot.codes()))
    return Source.of(tiles, gathered, whole, record.pattern, record.noise.of_mean(record.frames))


def moved_back(view: View, motion: Motion | None) -> View:
    if motion is None:
        return view
    clipped = warp.moved_mask(~view.unclipped, motion, view.scale)
    return View(view.shot, warp.backward(view.image, motion, view.scale), ~clipped)


class GrayPass:
    """The gray shots, brought to one geometry, which is the scene's."""

    def __init__(self, shot_views: Views, lighting: Lighting, options: TruthOptions) -> None:
        self.lighting = lighting
        overview = [shot_views[name] for name in lighting.covering(shot_views)]
        self.tiles = Tiles.on_edges(sum_of_brightness(overview), overview[0].shot.record.shape)
        self.predictions = predictions(shot_views, lighting)

        @lru_cache(maxsize=_SOURCES_KEPT)
        def shot_source(name: str, seating: Motion | None) -> Source:
            return source_of(self.tiles, shot_views[name].shot, seating)

        def against_base(name: str) -> Registration:
            expected = Source.summed([(w, shot_source(b, None)) for b, w in self.predictions[name].items()])
            return register(self.tiles, expected, shot_source(name, None), 2 * options.max_shift_px, doubt=2)

        self._shot_source = shot_source
        self.registrations = dict(
            zip(self.predictions, threaded_map(against_base, self.predictions), strict=True)
        )
        self.seatings = {
            name: found.motion.model_copy(update={"blur_px2": (0.0, 0.0)})
            for name, found in self.registrations.items()
            if max(found.movement.largest_px(0), found.motion.apart_px) > 2 * options.max_shift_px
        }
        self.views = {name: moved_back(view, self.seatings.get(name)) for name, view in shot_views.items()}
        self.sums = measure_sums(
            self.views, lighting, [name for name, motion in self.seatings.items() if motion.layers]
        )
        self.steadied = steadied(list(self.views), self.sums)

    def source(self, name: str) -> Source:
        return self._shot_source(name, self.seatings.get(name))

    def blended_source(self, blend: Blend) -> Source:
        """What other channels add to green is left out, which a registration bears."""
        return Source.summed([(matrix[1][1], self.source(name)) for name, matrix in blend.items()])


class ColorPass:
    """The color shots against the gray ones. Its views are in the scene's geometry, and free of glare."""

    def __init__(self, gray: GrayPass, shot_views: Views, options: TruthOptions) -> None:
        self._gray, self._shot_views, self._options = gray, shot_views, options
        self.lighting = lighting = gray.lighting
        self.reference = lighting.reference(lighting.whites(shot_views))
        first = self._register(self.reference, gray.source(self.reference), None)
        others = [name for name in shot_views if name != self.reference]
        found = threaded_map(lambda name: self._register(name, gray.source(name), first), others)
        self.registrations = {self.reference: first, **dict(zip(others, found, strict=True))}
        moved = {name: moved_back(view, self.registrations[name].motion) for name, view in shot_views.items()}
        before, after = gray.views[self.reference], moved[self.reference]
        rough = measure_lamps(gray.views, {self.reference: after}, lighting, options.witnesses).drifts[
            self.reference
        ]
        self.glare = measure_glare(
            before.showing(blended(rough.blend, lambda n: gray.views[n].image)), after.image
        )
        self.gray_views = {name: self.cleared(view) for name, view in gray.views.items()}
        self.views = {name: self.cleared(view) for name, view in moved.items()}
        self.lamps: Lamps = measure_lamps(self.gray_views, self.views, lighting, options.witnesses)
        for name, drift in self.lamps.drifts.items():
            if drift.imbalance > _REGISTER_AGAIN_IMBALANCE:
                self.registrations[name] = self._register(
                    name, gray.blended_source(drift.blend), self.registrations[name]
                )
        self.sums: dict[str, Sum] = measure_sums(
            self.views, lighting, [name for name, found in self.registrations.items() if found.motion.layers]
        )

    def cleared(self, view: View) -> View:
        return view.showing(without_glare(view.image, self.glare))

    @cached_property
    def unpainted_views(self) -> Views:
        """What the color shots would show without paint."""
        return {
            name: self.gray_views[name].showing(
                blended(drift.blend, lambda light: self.gray_views[light].image)
            )
            for name, drift in self.lamps.drifts.items()
        }

    def _register(self, name: str, expected: Source, like: Registration | None) -> Registration:
        seen = source_of(self._gray.tiles, self._shot_views[name].shot)
        return register(self._gray.tiles, expected, seen, self._options.max_shift_px, like)


@dataclass(frozen=True)
class SpecularShot:
    registration: Registration
    view: View
    """In the scene's geometry, and free of glare."""
    sheen: Sheen
    turned: bool


def measure_specular(
    name: str, gray: GrayPass, color: ColorPass, view: View, options: TruthOptions, *, turned: bool
) -> SpecularShot:
    crossed, uncrossed = (source_of(gray.tiles, each.shot) for each in (color.views[name], view))
    found = register(gray.tiles, crossed, uncrossed, 2 * options.max_shift_px, doubt=3)
    if np.abs(found.motion.blur_px2).max() < _BLUR_BY_GLOSS_PX2:
        found = Registration(found.motion.model_copy(update={"blur_px2": (0.0, 0.0)}), found.movement)
    view = color.cleared(moved_back(moved_back(view, found.motion), color.registrations[name].motion))
    sheen = measure_sheen(
        name,
        color.gray_views[name],
        color.views,
        color.sums.get(name),
        view,
        color.lamps.unpainted,
        np.array(options.gray_paint_rgb),
        turned=turned,
    )
    return SpecularShot(found, view, sheen, turned)


@dataclass(frozen=True)
class Measurements:
    gray: GrayPass
    color: ColorPass
    specular: dict[str, SpecularShot] = field(default_factory=dict)

    @classmethod
    def of(
        cls, gray: GrayPass, color: Views, specular: Views, turned: dict[str, bool], options: TruthOptions
    ) -> "Measurements":
        """Of the conditions that the pass before has too. `turned` is false where the polarizer was removed."""
        painted = ColorPass(gray, {name: view for name, view in color.items() if name in gray.views}, options)
        return cls(
            gray,
            painted,
            {
                name: measure_specular(name, gray, painted, view, options, turned=turned[name])
                for name, view in specular.items()
                if name in painted.views
            },
        )

    @cached_property
    def corrections(self) -> Corrections:
        gray, color = self.gray, self.color
        white = gray.views[color.reference].shot
        fringes = (STILL, STILL)
        if gray.lighting.is_white(color.reference):  # coloured lamps give each channel other shadows
            record = white.record
            fringes = measure_fringes(
                gray.tiles,
                decoded(gray.tiles.gather(white.codes())),
                record.pattern,
                record.noise.of_mean(record.frames),
            )
        return Corrections(
            conditions={name: self._repairs(name) for name in color.views},
            seatings=gray.seatings,
            glare=color.glare,
            fringes=fringes,
            level_error=color.lamps.level_error,
        )

    def _spread(self, name: str) -> float:
        """Reflectance depends on the light's spectrum, and only paint shows that."""
        (gray, color), (white_gray, white) = (
            (self.color.unpainted_views[each].image[::2, ::2], self.color.views[each].image[::2, ::2])
            for each in (name, self.color.reference)
        )
        counted = (
            (gray > LIT_SHARE * gray.max()) & (white > LIT_SHARE * white_gray.max() / 4) & (white_gray > 0)
        )
        counted &= np.abs(white - white_gray) > 0.2 * white_gray
        ratios = color[counted] / gray[counted] / (white[counted] / white_gray[counted])
        return float(np.median(np.abs(ratios - 1))) if ratios.size else 0.0

    def _repairs(self, name: str) -> ConditionRepairs:
        drift, specular, shading = (
            self.color.lamps.drifts[name],
            self.specular.get(name),
            self.gray.steadied[name][0],
        )
        steady = blended(shading, lambda light: self.gray.views[light].image)
        return ConditionRepairs(
            shading=shading,
            motion=self.color.registrations[name].motion,
            unpainted=drift.blend,
            color_gain=drift.gain * float(self.gray.views[name].image.sum() / max(steady.sum(), 1e-9)),
            spread=self._spread(name),
            gloss=specular
            and Gloss(
                motion=specular.registration.motion, diffuse=specular.sheen.diffuse, gain=specular.sheen.gain
            ),
        )
