"""Writes docs/api.md from the public packages' docstrings: `python -m docs.reference`."""

import importlib
import inspect
from pathlib import Path

PACKAGES = (
    "station.api",
    "analysis.truth",
    "analysis.decompose",
    "analysis.photometric",
    "analysis.benchmark",
    "analysis.raw",
    "analysis.images",
)
PAGE = Path(__file__).with_name("api.md")
_INTRODUCTION = """# API reference

Each public name with its arguments. [The Python API](python.md) shows them in use, and `help()` adds shapes, units and
examples. This page is made by `python -m docs.reference`.
"""


def line(name, thing):
    summary = " ".join((thing.__doc__ or "").split("\n\n")[0].split())
    if inspect.isfunction(thing):
        shown = [
            each.replace(annotation=each.empty, default=each.empty if each.default is each.empty else ...)
            for each in inspect.signature(thing).parameters.values()
            if each.name != "self"
        ]
        name += str(inspect.Signature(shown)).replace("Ellipsis", "")
    elif not summary or summary.startswith(f"{thing.__name__}("):
        summary = "Has " + ", ".join(
            f"`{field}`" for field in inspect.get_annotations(thing) if field.islower()
        )
    return f"| `{name}` | {summary.removesuffix('Has ').replace('|', '/')} |"


def rows(package):
    module = importlib.import_module(package)
    for name in sorted(module.__all__, key=lambda name: (name != "Station", name)):
        thing = getattr(module, name)
        if inspect.isfunction(thing) or (inspect.isclass(thing) and thing.__module__ != "builtins"):
            yield line(name, thing)
        if name == "Station":
            methods = inspect.getmembers(thing, inspect.isroutine)
            yield from (line(f"Station.{n}", getattr(m, "__func__", m)) for n, m in methods if n[0] != "_")


def text():
    tables = (
        f"## `{each}`\n\n| Name | Is |\n|---|---|\n" + "\n".join(rows(each)) + "\n" for each in PACKAGES
    )
    return "\n".join([_INTRODUCTION, *tables])


if __name__ == "__main__":
    PAGE.write_text(text())
