"""Ground truth: `load_truth(Dataset(folder).scene(name))` gives the layers as arrays."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.truth.layers import Layers
    from analysis.truth.scene import Truth, load_truth

__all__ = ["Layers", "Truth", "load_truth"]


def __getattr__(name: str) -> Any:
    """The image libraries load on first use, so that `station status` can read the records without them."""
    if name not in __all__:
        raise AttributeError(name)
    from analysis.truth import scene

    return getattr(scene, name)
