"""`report.html` for one scene, and the index of all of them."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from analysis import files
from analysis.cache import Entry
from analysis.dataset import Dataset, Scene
from analysis.dataset.records import Record
from analysis.products.extras import Extras
from analysis.products.report.figures import UNCERTAINTY_SHOWN, disagreement
from analysis.products.report.previews import previews
from analysis.quality.verdict import Verdict
from analysis.truth.record import report_path
from analysis.truth.scene import Truth

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["embedded"] = lambda path: (
    f"data:image/jpeg;base64,{base64.b64encode(path.read_bytes()).decode()}"
)


def write_report(scene: Scene, truth: Truth | None, verdict: Verdict, extras: Extras) -> Path:
    detailed: list[str] = []
    if truth:
        with_highlights = [name for name, record in truth.record.conditions.items() if record.specular]
        detailed = list(dict.fromkeys([truth.lighting.reference(list(truth.conditions)), *with_highlights]))
    return _render(
        "scene.html",
        report_path(scene),
        scene=scene,
        truth=truth,
        previews=truth and previews(truth).folder,
        detailed=detailed,
        verdict=verdict,
        uncertainty_shown=UNCERTAINTY_SHOWN,
        notes=extras.notes,
        disagreement=truth and truth.estimate and not truth.record.estimated and disagreement(truth)[1],
        depth=extras.depth.pictures,
        focus=extras.focus_pictures,
        focus_scores={record.condition: record.scores for record in extras.focus if record.scores},
    )


def write_index(dataset: Dataset) -> Path:
    scenes = [scene for scene in dataset.scenes() if report_path(scene).exists()]
    return _render("index.html", dataset.derived / "index.html", dataset=dataset, scenes=scenes)


def _render(template: str, path: Path, **values: Any) -> Path:
    page = _TEMPLATES.get_template(template).render(**values).encode()

    def write(out: Path) -> Record:
        (out / path.name).write_bytes(page)
        return Record()

    # Filling a template is quick, so the page itself stands for its many inputs.
    Entry(path.parent, f".{path.stem}.json", Record, files.checksum(page)).get(write)
    return path
