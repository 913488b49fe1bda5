"""Ground truth, and what is made of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.progress import Progress, silent
from station.api.base import Base, PathLike

if TYPE_CHECKING:
    from analysis.benchmark.compare import Tried
    from analysis.benchmark.tables import Report
    from analysis.products.build import Built
    from station.campaign.publish import Exported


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
        override: str | None = None,
        progress: Progress = silent,
    ) -> "Exported":
        """Write the present truth, built first where needed, into a new folder or an earlier export.

        The images are float TIFFs in linear camera RGB; `srgb` adds copies in linear sRGB.

        >>> station.export("published").scenes
        ['vase']
        """
        from station.campaign.publish import export_truths

        return export_truths(
            self.dataset,
            Path(out),
            scene,
            self._followed_settings().truth,
            srgb=srgb,
            override=override,
            progress=progress,
        )
