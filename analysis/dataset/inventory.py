"""`checksums.json`: what the records beside it must hold. The dataset has one, and so has each scene.

Frames are not listed, since their sidecars are. A file that is not listed yet is judged by its content alone.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from analysis import files
from analysis.dataset.records import Record, fingerprint
from analysis.errors import FileError
from analysis.remedies import Task, Text

INVENTORY_NAME = "checksums.json"
MEND = Text("Use ", Task.RESTORE, ", or for what is meant to be so, ", Task.ACCEPT, ".")


class Entry(Record):
    sha256: str
    coming: str | None = None
    """While the file is being replaced, either checksum is right."""
    stamp: tuple[int, int] | None = None
    """Of a file that people edit: its size and its date in nanoseconds, which an edit changes and rot does not."""
    text: str | None = None
    """Of the settings, which are still valid when their end is cut off."""

    def allows(self, sha256: str) -> bool:
        return sha256 in (self.sha256, self.coming)


class Listing(Record):
    """Paths are relative to the folder of the listing."""

    files: dict[str, Entry] = {}
    scenes: tuple[str, ...] = ()
    given_up: tuple[str, ...] = ()
    """What the operator has removed, or accepted as lost."""
    seal: str = ""
    """Of the rest, so that damage here is not blamed on the listed files."""

    def sealed(self) -> Self:
        return self.model_copy(update={"seal": fingerprint(self.model_dump(exclude={"seal"}))})


@dataclass(frozen=True)
class Inventory:
    """Whoever changes one holds the dataset's lock."""

    folder: Path

    @property
    def path(self) -> Path:
        return self.folder / INVENTORY_NAME

    def load(self) -> Listing:
        if not self.path.exists():
            return Listing()
        listing = Listing.load(self.path)
        if listing != listing.sealed():
            raise FileError(f"{self.path} is damaged.", "Restore it from a backup.")
        return listing

    def listing(self) -> Listing:
        """A damaged one holds up no work: it is begun afresh."""
        try:
            return self.load()
        except FileError:
            return Listing()

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def is_altered(self, path: Path) -> bool:
        entry = self.listing().files.get(self.name_of(path))
        return bool(entry and not (path.exists() and entry.allows(files.checksum(files.read_bytes(path)))))

    def save(self, path: Path, record: Record) -> None:
        data = record.to_bytes()
        with self.replacing(path, Entry(sha256=files.checksum(data))):
            files.write_bytes(path, data, durable=True)

    @contextmanager
    def replacing(self, path: Path, entry: Entry) -> Iterator[None]:
        """The listing is true of the file whenever the caller, who writes it, is killed."""
        before = self.listing().files.get(self.name_of(path))
        if before and before.sha256 != entry.sha256:
            landed = before.coming and path.exists() and files.file_checksum(path) == before.coming
            now = before.coming if landed else before.sha256
            self.enter({path: before.model_copy(update={"sha256": now, "coming": entry.sha256})})
        yield
        self.enter({path: entry})

    def enter(self, entries: Mapping[Path, Entry]) -> None:
        listing, named = self.listing(), {self.name_of(path): entry for path, entry in entries.items()}
        given_up = tuple(name for name in listing.given_up if name not in named)
        self._change(listing, files=listing.files | named, given_up=given_up)

    def enter_new(self, paths: Iterable[Path]) -> None:
        """List files that were written just now. One that is listed already keeps its checksum."""
        listed = self.listing().files
        new = (path for path in paths if self.name_of(path) not in listed and path.is_file())
        self.enter({path: Entry(sha256=files.checksum(files.read_bytes(path))) for path in new})

    def give_up(self, paths: Iterable[Path]) -> None:
        listing, names = self.listing(), [self.name_of(path) for path in paths]
        self._change(
            listing,
            files={name: entry for name, entry in listing.files.items() if name not in names},
            scenes=tuple(scene for scene in listing.scenes if f"scenes/{scene}" not in names),
            given_up=tuple(dict.fromkeys((*listing.given_up, *names))),
        )

    def list_scenes(self, add: Iterable[str] = (), drop: Iterable[str] = ()) -> None:
        listing = self.listing()
        self._change(listing, scenes=tuple(sorted({*listing.scenes, *add} - set(drop))))

    def _change(self, listing: Listing, **changes: Any) -> None:
        changed = listing.model_copy(update=changes).sealed()
        if changed != listing:
            files.write_text(self.path, changed.model_dump_json(exclude_defaults=True) + "\n", durable=True)
