"""The stored pictures of a scene's ground truth, which its report and its export share."""

from pathlib import Path

from analysis import images
from analysis.cache import Entry, recipes
from analysis.dataset.records import Record, fingerprint
from analysis.products.report.figures import condition_pictures, display_matrix, scene_pictures
from analysis.truth.scene import Truth
from analysis.workers.parallel import threaded_map


def previews(truth: Truth) -> Entry[Record]:
    """`<condition>-<layer>.jpg` for every layer, with the scene's own; drawn now unless they are current."""
    matrix = display_matrix(truth)

    def build(out: Path) -> Record:
        def write(condition: str) -> None:
            for name, picture in condition_pictures(truth, condition, matrix):
                images.write_image(out / f"{name}.jpg", picture)

        list(threaded_map(write, truth.conditions))
        for name, picture in scene_pictures(truth, matrix):
            images.write_image(out / f"{name}.jpg", picture)
        return Record()

    key = fingerprint(
        recipes.PREVIEWS, truth.record.key, matrix.tolist(), truth.estimate and truth.estimate.key
    )
    entry = Entry(truth.scene.derived / "previews", "previews.json", Record, key)
    entry.get(build)
    return entry
