"""The files that describe a whole export: its README, citation, splits, loader and gallery."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import jinja2

from analysis import files
from analysis.options import Publication
from analysis.products.export.manifest import Manifest, Split

_HERE = Path(__file__).parent
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE.parent), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


def covers(manifest: Manifest, about: Publication, folder_name: str) -> dict[str, bytes]:
    title = about.title or folder_name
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


def split_scenes(
    names: Iterable[str], before: Mapping[str, Split | None], about: Publication
) -> dict[str, Split]:
    """A scene keeps the split that it was published in. New ones fill the test share, in an arbitrary fixed order."""
    ordered = sorted(names, key=lambda name: files.checksum(name.encode()))
    if about.test_scenes:
        return {name: "test" if name in about.test_scenes else "train" for name in ordered}
    splits = {name: split for name in ordered if (split := before.get(name))}
    wanted = max(round(about.test_share * len(ordered)), len(ordered) > 1 and about.test_share > 0)
    for name in ordered:
        splits.setdefault(name, "test" if list(splits.values()).count("test") < wanted else "train")
    return splits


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
