"""The lights, and the scene's depth, material and bounced light, each found in turn from the others."""

from dataclasses import replace

import numpy as np

from analysis.arrays import Array, Mask
from analysis.errors import InputError
from analysis.photometric import bounce, depth, evidence, material, pixels, walks
from analysis.photometric.adjustment import Measured, adjusted
from analysis.photometric.card import Card, PlacedCard
from analysis.photometric.geometry import Camera, unit
from analysis.photometric.grid import Grid
from analysis.photometric.pixels import Fit, Samples
from analysis.photometric.spheres import Sphere
from analysis.photometric.stack import is_clipped

GLOSS_DOUBTS = (0.05, 0.05, 0.02, 0.01, 0.005, 0.005)
"""For each round: how far a pixel's gloss may stray from its material's, against white."""
_FEWEST_CELLS = 30
_NOISE = 5e-4
"""Of white: the least that a sample is in doubt."""


class Survey:
    """Arrays are over the grid's cells. Only the `counted` ones have a say on lights and materials."""

    def __init__(
        self,
        grid: Grid,
        camera: Camera,
        measured: Measured,
        spheres: list[Sphere],
        card: Card | None,
        counted: Mask,
    ) -> None:
        self.grid, self.camera, self.measured, self.card = grid, camera, measured, card
        self.spheres, self.lights = spheres, measured.lights
        self.depth = np.full(len(counted), -self.lights.origin[2])
        self.ambient = np.zeros_like(grid.values)
        self.material = np.repeat(material.MATTE[:, None], len(counted), axis=1)
        self.mirrors, self._mirror_normals = self._on_spheres()
        self.counted = counted & ~self.mirrors
        self._adjust_lights(None)
        self.white = 1.0 if card else self._brightest()
        self._doubt = GLOSS_DOUBTS[0]
        self._parallax: list[depth.Anchors] = []

    def improve(self, turn: int, measured_depth: Array | None) -> None:
        """One of the rounds. `measured_depth` is 0 where there is none."""
        self._doubt = GLOSS_DOUBTS[turn]
        samples, fit = self._fitted()
        if turn % 2 == 0:
            self._reshape(samples, fit, measured_depth, first=turn == 0)
            samples, fit = self._fitted()
        cells = np.flatnonzero(self.counted & fit.determined)
        if len(cells) >= _FEWEST_CELLS:
            found = evidence.weigh(samples, fit, self.material, self.lights, self.points, cells)
            self.material = material.improved(self.material, found, self._pool, self.white)
            self._parallax = [depth.parallax_anchors(self.grid, found)] * bool(self.spheres[1:])
            self._adjust_lights(found)

    @property
    def points(self) -> Array:
        return np.asarray(self.grid.rays * self.depth)

    def usual_normals(self) -> Array:
        """(3, cells), not of unit length: those of the surroundings, for where the lights determine none."""
        _, fit = self._fitted()
        known = fit.normals * fit.determined
        return np.asarray(
            self.grid.blurred(known, 1) + 1e-2 * self.grid.blurred(known, 4) - 1e-5 * self.grid.rays
        )

    def fit(self, samples: Samples, made_of: Array) -> Fit:
        return pixels.fit(samples, made_of, _NOISE * self.white, self._doubt * self.white)

    def _fitted(self) -> tuple[Samples, Fit]:
        samples = Samples.of(self.grid.values, self.points.astype(np.float32), self.lights, self.ambient)
        return samples, self.fit(samples, self.material)

    def _brightest(self) -> float:
        """Without a card, the scene's brightest matte surface stands for white."""
        assert self.lights.powers is not None
        values = np.where(is_clipped(self.grid.values), 0, self.grid.values) / self.lights.powers[..., None]
        levels = np.quantile(values.max(axis=1), 0.7, axis=0)
        white = np.quantile(levels[self.counted] if self.counted.any() else levels, 0.98) or values.max()
        if white <= 0:
            raise InputError("The images are black, or clipped, everywhere.")
        return float(white)

    def _on_spheres(self) -> tuple[Mask, Array]:
        """The cells that touch a sphere, and the normals of those whose middle is on one."""
        rays = unit(self.grid.rays)
        touching, normals = np.zeros(rays.shape[1], bool), np.zeros(rays.shape)
        for sphere in self.spheres:
            miss = np.linalg.norm(np.cross(rays, sphere.centre, axis=0), axis=0)
            touching |= miss < sphere.radius - sphere.centre[2] / self.grid.camera.focal_px
            normals[:, miss < sphere.radius] = sphere.normals(rays[:, miss < sphere.radius])
        return touching, normals

    def _sphere_depths(self) -> Array:
        depths, rays = np.zeros_like(self.depth), unit(self.grid.rays)
        for sphere in self.spheres:
            on = np.linalg.norm(np.cross(rays, sphere.centre, axis=0), axis=0) < sphere.radius
            depths[on] = -sphere.centre[2] - sphere.radius * self._mirror_normals[2, on]
        return depths

    def _adjust_lights(self, found: evidence.Evidence | None) -> None:
        placed = None
        if self.card:
            cells = self.grid.cells_at(self.card.pixels)
            placed = PlacedCard(
                self.card, self.camera, float(np.median(self.depth[cells])), self.ambient[..., cells]
            )
        self.lights = adjusted(self.lights, self.measured, found, placed)

    def _reshape(self, samples: Samples, fit: Fit, measured_depth: Array | None, *, first: bool) -> None:
        fit = replace(fit, tilt_error=np.where(self.mirrors, np.inf, fit.tilt_error))
        matte, _ = samples.shading(fit.normals, self.material)
        states = depth.light_states(samples, fit, matte)
        casting = states.copy()
        casting[np.einsum("kcn,cn->kn", samples.directions, self._mirror_normals) > 0.05] = walks.LIT
        body = samples.body(fit.reflectance, matte)
        slopes = depth.slope_links(self.grid, fit.normals, fit.determined, body.sum(axis=1))
        links = [slopes, depth.shadow_links(self.grid, samples.directions, casting)]
        anchors = self._sphere_depths()
        if measured_depth is not None and not first:
            measured_depth = np.where(self.mirrors, 0, measured_depth)
            anchors = np.where(measured_depth > 0, measured_depth, anchors)
        self.depth = depth.integrate(
            self.grid,
            links,
            [depth.measured_anchors(anchors), *self._parallax],
            -self.lights.origin[2],
            None if first else self.depth,
        )
        self._pool = material.pool_over(
            self.grid, depth.continuity(self.grid, slopes, self.depth, fit.normals)
        )
        bounced = bounce.gathered(self.grid, self.points, self.lights, fit, body) / np.float32(self.white)
        self.ambient = bounce.ambient(self.grid, bounced, samples, fit, states, self.counted)
        if measured_depth is not None and first and (both := (measured_depth > 0) & fit.determined).any():
            self._rescale(float(np.median(measured_depth[both] / self.depth[both])))

    def _rescale(self, factor: float) -> None:
        """Take the measured depth's unit of length."""
        self.depth, self.lights = self.depth * factor, self.lights.scaled(factor)
        self.spheres = [sphere.scaled(factor) for sphere in self.spheres]
        self.measured = replace(self.measured, most_nearness=self.measured.most_nearness / factor)
