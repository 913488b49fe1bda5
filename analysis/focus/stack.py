"""A focal stack that holds one slice in memory at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from analysis import images
from analysis.arrays import Array, Mask
from analysis.errors import InputError

MAX_SLICES = 100
MIN_SIDE = 16


@dataclass(frozen=True)
class Stack:
    names: Sequence[str]
    read: Callable[[int], Array]
    """A slice's stored values, gray or RGB."""

    linear: bool = False
    """Whether integer values are linear rather than sRGB. Float values always are."""

    visible: Callable[[int], Mask | None] = field(default=lambda index: None)
    """Of a slice that has been read and is partly transparent, the part that is not."""

    def __post_init__(self) -> None:
        check_slice_count(len(self.names))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def middle(self) -> int:
        return len(self) // 2

    def checked(self) -> Iterator[Array]:
        """Each slice in turn, after checking that it matches the first."""
        expected = None
        for index, name in enumerate(self.names):
            pixels = self.read(index)
            found = describe(pixels)
            expected = expected or found
            if found != expected:
                raise InputError(
                    f"The slices differ in size or type: {self.names[0]} is {expected}, but {name} is {found}.",
                    "Give only the photographs of one stack, all saved the same way.",
                )
            if min(pixels.shape[:2]) < MIN_SIDE:
                raise InputError(f"{name} is {found}, too small to measure focus: the limit is {MIN_SIDE}.")
            yield images.finite(pixels, name)
            del pixels


def check_slice_count(count: int) -> None:
    if not 2 <= count <= MAX_SLICES:
        raise InputError(
            f"A focal stack needs at least 2 slices and at most {MAX_SLICES}, not {count}.",
            "Each slice is the same view, focused at another distance.",
        )


def describe(pixels: Array) -> str:
    depth = "float" if pixels.dtype.kind == "f" else f"{8 * pixels.itemsize}-bit"
    return f"{pixels.shape[1]}x{pixels.shape[0]} {depth} {'gray' if pixels.ndim == 2 else 'colour'}"
