"""Ground truth, and what is made of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.errors import InputError
from analysis.options import Patch
from analysis.progress import Progress, silent
from station.api.base import Base, PathLike

if TYPE_CHECKING:
    from analysis.arrays import Array, Mask
    from analysis.benchmark.compare import Tried
    from analysis.benchmark.tables import Report
    from analysis.products.build import Built
    from analysis.truth.labels import Objects
    from analysis.truth.selection import Selector
    from station.campaign.publish import Exported

_SMALLEST_PX = 32


class Publishing(Base):
    def truth(
        self,
        scene: str | None = None,
        *,
        joint: bool = False,
        override: str | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> "list[Built]":
        """Build one scene's ground truth and report, or those of every scene that is ready.

        `joint` fits the single lights to all conditions, and `scheduler` is a Dask cluster's address.
        `analysis.truth.load_truth` reads the layers.

        >>> [(built.scene, built.report.name) for built in station.truth()]
        [('vase', 'report.html')]
        """
        from station.campaign.publish import build_truths

        return build_truths(
            self.dataset,
            scene,
            self._followed_settings().truth,
            joint=joint,
            override=override,
            scheduler=scheduler,
            progress=progress,
        )

    def objects(self, scene: str, *, progress: Progress = silent) -> "Objects":
        """The mask on which every score rests: its `labels`, their `names`, and whether it is `approved`.

        >>> station.objects("vase").approved
        False
        """
        from analysis.truth import load_truth
        from analysis.truth.labels import objects_of

        return objects_of(load_truth(self.dataset.scene(scene), progress=progress))

    def select_object(self, scene: str, place: Patch, *, by: "Selector" = "grabcut") -> "Mask":
        """The object within a box, (left, top, right, bottom) in fractions of the image, or under one of no size.

        `by="sam"` needs the `sam` extra.

        >>> station.select_object("vase", (0.5, 0.5, 0.5, 0.5)).shape == station.objects("vase").labels.shape
        True
        """
        from analysis.truth import load_truth
        from analysis.truth.selection import select

        truth = load_truth(self.dataset.scene(scene))
        return select(truth.reduced.shading, place, truth.shape, by)

    def set_objects(
        self,
        scene: str,
        labels: "Array",
        names: Sequence[str],
        *,
        approved: bool = False,
        progress: Progress = silent,
    ) -> None:
        """Store a mask in place of the present one, and bring the truth up to date. Label n is `names[n - 1]`.

        >>> found = station.objects("vase")
        >>> station.set_objects("vase", found.labels > 0, ["vases"], approved=True)
        >>> station.objects("vase").names
        ('vases',)
        """
        from analysis.truth import load_truth
        from station.campaign.outlines import save_outlines

        found = self.dataset.scene(scene)
        before = load_truth(found, progress=progress)
        with self.dataset.writing():
            save_outlines(found, labels, names, before.shape, approved=approved)
        self.truth(scene, joint=before.record.joint, override=before.record.override, progress=progress)

    def approve(self, scene: str, *, undo: bool = False, progress: Progress = silent) -> None:
        """Vouch for the mask as it is now, or with `undo` take that back.

        >>> station.approve("vase")
        >>> station.objects("vase").approved
        True
        """
        found = self.objects(scene, progress=progress)
        self.set_objects(scene, found.labels, found.names, approved=not undo, progress=progress)

    def try_methods(
        self,
        scene: str,
        condition: str,
        methods: Sequence[str],
        *,
        run: bool = True,
        progress: Progress = silent,
    ) -> "dict[str, Tried]":
        """Decompose one picture, by methods' names or `module:Name`, and score each as the benchmark would.

        By method, and under "truth", it gives the `layers` as linear float TIFFs and their `scores`.
        Without `run`, it gives only what is stored and current.

        >>> built = station.truth("vase")
        >>> sorted(station.try_methods("vase", "W1W2", ["square-root"])["square-root"].scores)
        ['reflectance', 'shading']
        """
        from analysis.benchmark.compare import try_methods

        return try_methods(self.dataset.scene(scene), condition, methods, run=run, progress=progress)

    def benchmark(
        self, output: PathLike, methods: Sequence[str] | None = None, *, progress: Progress = silent
    ) -> "Report":
        """Score methods on every scene that has ground truth. `run_benchmark` has further options.

        >>> station.benchmark("scores", ["default"]).tables  # doctest: +SKIP
        """
        from analysis.benchmark.run import run_benchmark

        return run_benchmark(self.folder, Path(output), methods, progress=progress)

    def export(
        self,
        out: PathLike,
        scene: str | None = None,
        *,
        srgb: bool = False,
        size: int | None = None,
        exact: bool = False,
        override: str | None = None,
        progress: Progress = silent,
    ) -> "Exported":
        """Write the present truth, built first where needed, into a new folder or an earlier export.

        The images are float TIFFs in linear camera RGB; `srgb` adds copies in linear sRGB. `size` reduces their
        longer side to that many pixels. They are rounded far below their noise, unless they are to be `exact`.

        >>> station.export("published").scenes
        ['vase']
        """
        from analysis.products.export.manifest import Form
        from station.campaign.publish import export_truths

        if size is not None and size < _SMALLEST_PX:
            raise InputError(f"An export's size must be at least {_SMALLEST_PX} pixels.")
        settings = self._followed_settings()
        return export_truths(
            self.dataset,
            Path(out),
            scene,
            settings.truth,
            settings.publish,
            form=Form(srgb=srgb, size=size, exact=exact),
            override=override,
            progress=progress,
        )
