"""`report.html` for one scene, and the index of all of them."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from analysis import files
from analysis.dataset import Dataset, Scene
from analysis.lighting import LEFT_FILTERS, RIGHT_FILTERS
from analysis.quality.alignment import reference_condition
from analysis.quality.verdict import Verdict
from analysis.report.figures import previews_folder, write_previews
from analysis.truth.extras import depth_pictures, focus_pictures, focus_scores
from analysis.truth.layers import Truth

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


def report_path(scene: Scene) -> Path:
    return scene.derived / "report.html"


def write_report(scene: Scene, truth: Truth | None, verdict: Verdict, notes: list[str]) -> Path:
    detailed: list[str] = []
    if truth:
        write_previews(truth)
        with_highlights = [name for name, record in truth.record.conditions.items() if record.specular]
        detailed = list(dict.fromkeys([reference_condition(list(truth.conditions)), *with_highlights]))
    return _render(
        "scene.html",
        report_path(scene),
        scene=scene,
        truth=truth,
        previews=truth and previews_folder(truth),
        detailed=detailed,
        verdict=verdict,
        notes=notes,
        left_filters=LEFT_FILTERS,
        right_filters=RIGHT_FILTERS,
        depth=depth_pictures(scene),
        focus=focus_pictures(scene),
        focus_scores=focus_scores(scene),
    )


def write_index(dataset: Dataset) -> Path:
    scenes = [scene for scene in dataset.scenes() if report_path(scene).exists()]
    return _render("index.html", dataset.derived / "index.html", dataset=dataset, scenes=scenes)


def _render(template: str, path: Path, **values: Any) -> Path:
    page = _TEMPLATES.get_template(template).render(**values).encode()
    if not path.exists() or path.read_bytes() != page:
        files.write_bytes(path, page)
    return path
