"""Which files of a folder are images. It loads no image library, so that quick commands can ask too."""

from collections.abc import Iterable
from pathlib import Path

from analysis.errors import InputError
from analysis.notes import note

TIFF_SUFFIXES = frozenset({".tif", ".tiff"})
PICTURE_SUFFIXES = (
    TIFF_SUFFIXES
    | {
        ".png",
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".webp",
        ".bmp",
        ".gif",
        ".jp2",
        ".avif",
        ".heic",
        ".heif",
        ".hif",
    }
    | {".exr", ".hdr", ".pfm", ".pbm", ".pgm", ".ppm", ".pnm"}
)
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos", ".mrw"}
    | {".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
_MOST_NAMED = 12
_EXACT_FIRST = (TIFF_SUFFIXES | {".exr", ".pfm", ".npy"}, frozenset({".png"}))


def is_raw(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def is_image(path: Path) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES | PICTURE_SUFFIXES and not path.name.startswith(".")


def is_layer(path: Path) -> bool:
    """Where a file is sought by name, a NumPy array counts as an image too."""
    return is_image(path) or (path.suffix.lower() == ".npy" and not path.name.startswith("."))


def list_images(paths: Iterable[Path]) -> list[Path]:
    """The given files, with each folder replaced by its images in natural order. A note names the rest."""
    return [file for path in paths for file in (images_in(path) if path.is_dir() else [path])]


def images_in(folder: Path, *, used_otherwise: Iterable[Path] = ()) -> list[Path]:
    """A picture that the camera saved beside a RAW file of the same name is left out."""
    from natsort import natsorted, ns

    entries = natsorted(
        sorted(set(folder.iterdir()) - set(used_otherwise)), key=lambda x: x.name, alg=ns.IGNORECASE
    )
    found = [entry for entry in entries if is_image(entry) and not entry.is_dir()]
    if not found:
        raise InputError(f"{folder} holds no images{f', only {_names(entries)}' if entries else ''}.")
    raw_stems = {file.stem.lower() for file in found if is_raw(file)}
    twins = [file for file in found if not is_raw(file) and file.stem.lower() in raw_stems]
    note_passed_over(twins, "a RAW file has the same name")
    note_passed_over([entry for entry in entries if entry not in found], "not an image file")
    return [file for file in found if file not in twins]


def picture_named(folder: Path, *stems: str) -> Path | None:
    """The folder's picture with the first of these names that it has, in any format and letter case."""
    pictures = sorted(filter(is_layer, folder.iterdir())) if folder.is_dir() else []
    for stem in stems:
        if named := [file for file in pictures if file.stem.lower() == stem and file.is_file()]:
            return most_exact(named)
    return None


def most_exact(named: list[Path]) -> Path:
    """Of one folder's files of one name, a float or TIFF file, then a PNG, then the rest. Equals are refused."""
    kinds = ([file for file in named if file.suffix.lower() in suffixes] for suffixes in _EXACT_FIRST)
    best = next(filter(None, kinds), named)
    if len(best) > 1:
        raise InputError(f"{best[0].parent} holds {_names(best)}, and any of them may be meant.", "Keep one.")
    note_passed_over([file for file in named if file not in best], f"{best[0].name} is used")
    return best[0]


def note_passed_over(entries: list[Path], reason: str) -> None:
    """Of entries of one folder."""
    if entries:
        note(f"Passed over in {entries[0].parent} ({reason}): {_names(entries)}.")


def _names(entries: list[Path]) -> str:
    names = ", ".join(entry.name + "/" * entry.is_dir() for entry in entries[:_MOST_NAMED])
    return names + (f" and {len(entries) - _MOST_NAMED} more" if len(entries) > _MOST_NAMED else "")
