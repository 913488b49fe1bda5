"""Methods by name or address. A method's module is imported only when it runs."""

import importlib
import inspect
from dataclasses import dataclass
from typing import Any, Literal

from analysis.decompose import outside
from analysis.errors import InputError

Need = Literal["depth", "lightings", "focus"]


@dataclass(frozen=True)
class BuiltIn:
    module: str
    function: str
    summary: str
    needs: Need | None = None
    """The input that it cannot do without, beside the image."""
    bytes_per_pixel: int = 54
    """The memory that it takes on a large image."""

    def load(self) -> Any:
        return getattr(importlib.import_module(f"analysis.decompose.{self.module}"), self.function)

    def defaults(self) -> dict[str, Any]:
        """The parameters that a caller may set."""
        parameters = inspect.signature(self.load()).parameters.values()
        return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}


class _Outside(BuiltIn):
    def load(self) -> Any:
        return outside.load(self.module)


DEFAULT = "default"
BASELINES = {
    "constant-shading": BuiltIn("baselines", "constant_shading", "Everything is reflectance", None, 25),
    "constant-reflectance": BuiltIn("baselines", "constant_reflectance", "Everything is shading", None, 25),
    "square-root": BuiltIn("baselines", "square_root", "Each layer is the image's square root", None, 25),
    "brightness-0.7": BuiltIn("baselines", "brightness_power", "Shading is brightness^0.7", None, 45),
    "gray-light": BuiltIn(
        "baselines", "gray_light", "Brightness is shading and colour is reflectance", None, 52
    ),
    "gray-world": BuiltIn(
        "baselines", "gray_world", "The same, with light of the image's mean colour", None, 52
    ),
}
METHODS = {
    DEFAULT: BuiltIn("default.method", "default_method", "One image, coloured shading", None, 64),
    "gray-retinex": BuiltIn("retinex", "gray_retinex", "Large brightness steps are reflectance"),
    "color-retinex": BuiltIn("retinex", "color_retinex", "Colour steps are reflectance"),
    "gehler": BuiltIn("gehler", "gehler", "Few reflectances in the whole image (Gehler et al. 2011)"),
    "sirfs": BuiltIn(
        "sirfs.method", "sirfs", "Shape and light too, of one masked object (Barron and Malik 2015)", None, 90
    ),
    "serra": BuiltIn("serra", "serra", "Colour names and colour shades (after Serra et al. 2012)"),
    "weiss": BuiltIn("retinex", "weiss", "Steps that every lighting shares (Weiss 2001)", "lightings"),
    "weiss-retinex": BuiltIn("retinex", "weiss_retinex", "The same, large steps only", "lightings"),
    "chen-koltun": BuiltIn("chen_koltun", "chen_koltun", "RGB-D, coloured shading (2013)", "depth", 70),
    "jeon": BuiltIn("jeon", "jeon", "RGB-D with texture separation (Jeon et al. 2014)", "depth", 46),
    "rgbf": BuiltIn("rgbf", "rgbf", "A focal stack in place of depth (Saini et al. 2016)", "focus", 40),
    **BASELINES,
}


def method_name(text: str) -> str:
    """The registered spelling of a name such as `Colour_Retinex`. An address stays as it is."""
    if ":" in text:
        return text.strip()
    name = (
        text.strip()
        .lower()
        .replace("_", "-")
        .replace("^", "-")
        .replace("colour", "color")
        .replace("grey", "gray")
    )
    if name not in METHODS:
        raise InputError(f"{text!r} is not a method.", f"Use {', '.join(METHODS)}, or module:Name.")
    return name


def method_named(name: str) -> BuiltIn:
    """By its `method_name`."""
    return METHODS.get(name) or _Outside(name, "", "An outside method")
