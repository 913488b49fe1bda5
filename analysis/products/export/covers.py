"""The files that describe a whole export: its README, citation, splits, loader and gallery."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import jinja2

from analysis.options import Publication
from analysis.products.export.manifest import Manifest, Split

_HERE = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE.parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


def covers(manifest: Manifest, about: Publication) -> dict[str, bytes]:
    title = about.title or "Intrinsic-image ground truth"
    origin = "**All of this data is simulated.**" if manifest.simulated else ""
    splits = {
        split: [name for name, scene in manifest.scenes.items() if scene.split == split]
        for split in ("train", "test")
    }
    gallery = _TEMPLATES.get_template("export/gallery.html").render(
        manifest=manifest, about=about, title=title
    )
    texts = {
        "README.md": (_HERE / "readme.md").read_text().format(origin=origin),
        "CITATION.cff": _citation(title, about),
        "splits.json": json.dumps(splits, indent=1, ensure_ascii=False) + "\n",
        "load.py": (_HERE / "loader.txt").read_text(),
        "index.html": gallery,
    }
    return {name: text.encode(errors="replace") for name, text in texts.items()}


def split_scenes(names: Sequence[str], about: Publication) -> dict[str, Split]:
    """`names` are in the order in which the scenes were begun, so that no later one moves an earlier one."""
    share = about.test_share
    held_out = [
        math.floor(count * share + max(0, 1 - 2 * share) * (share > 0)) for count in range(len(names) + 1)
    ]
    chosen = about.test_scenes or [name for at, name in enumerate(names) if held_out[at + 1] > held_out[at]]
    return {name: "test" if name in chosen else "train" for name in names}


def _citation(title: str, about: Publication) -> str:
    """JSON's strings and mappings are YAML too."""

    def author(text: str) -> dict[str, str]:
        family, comma, given = text.partition(",")
        return {"family-names": family.strip(), "given-names": given.strip()} if comma else {"name": text}

    authors = [author(each) for each in about.authors] or [{"name": f"The authors of {title}"}]
    lines = [
        "cff-version: 1.2.0",
        "message: If you use this dataset, please cite it as below.",
        "type: dataset",
    ]
    lines += [f"title: {json.dumps(title, ensure_ascii=False)}", "authors:"]
    lines += [f"  - {json.dumps(each, ensure_ascii=False)}" for each in authors]
    lines += [f"license: {json.dumps(about.licence, ensure_ascii=False)}"] * bool(about.licence)
    return "\n".join(lines) + "\n"
