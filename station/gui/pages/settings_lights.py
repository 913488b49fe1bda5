"""The rig's description as a form: its wheels, its lamps and its mixtures, with adding and removing them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QPushButton, QScrollArea

from analysis.lighting import OPAQUE
from station.api import Changes, LampSettings, Settings, WheelSettings
from station.gui import dialogs
from station.gui.pages.settings_editors import Editor, card, editors_of
from station.gui.pages.settings_filters import FilterTable
from station.gui.pages.settings_mixtures import MixtureList
from station.gui.widgets.basics import STRETCH, button, column, frame, label, row
from station.gui.words import counted, sentence, setting_name

_KINDS: dict[str, type[WheelSettings | LampSettings]] = {"wheels": WheelSettings, "lamps": LampSettings}
_NEW: dict[str, dict[str, Any]] = {"wheels": {"slots": {"W": 1, OPAQUE: 2}}, "lamps": {}}


class LightsForm(QScrollArea):
    def __init__(self, changed: Callable[[], object]) -> None:
        super().__init__(widgetResizable=True)
        self.sources: dict[str, dict[str, Any]] = {}
        """By section, such as `wheels.key`, the values that its editors began with."""
        self.editors: dict[str, Editor] = {}
        """By dotted key."""
        self._tell, self._simulated, self._summary = changed, False, ""
        self._headings: dict[str, QLabel] = {}

    def load(self, settings: Settings) -> None:
        lighting, self._headings = settings.lighting, {}
        self._simulated = settings.simulated
        self._summary = f"As saved: {counted(len(lighting.conditions), 'condition')}."
        self.sources = {
            f"{kind}.{name}": source.model_dump()
            for kind in _KINDS
            for name, source in getattr(settings, kind).items()
        }
        self._build(settings.conditions)

    def names(self, kind: str) -> list[str]:
        return [
            section.removeprefix(f"{kind}.") for section in self.sources if section.startswith(f"{kind}.")
        ]

    def stated(self, section: str) -> dict[str, Any]:
        """What a file needs to say of a wheel or a lamp, as the form stands."""
        fields = _KINDS[section.partition(".")[0]].model_fields
        values = self._values(section).items()
        return {
            name: value
            for name, value in values
            if name == "driver" or value not in (fields[name].default, "")
        }

    def add_and_remove(self, changes: Changes) -> None:
        """Take those that are whole wheels and lamps. One that goes also leaves the mixtures."""
        whole = {key: value for key, value in changes.items() if key.rpartition(".")[0] in _KINDS}
        if not whole:
            return
        drafts = {section: self._values(section) for section in self.sources} | whole
        self._headings = {}
        self.sources = {section: values for section, values in drafts.items() if values is not None}
        kept = {name for kind in _KINDS for name in self.names(kind)}
        mixtures = self.editors["conditions"].get().items()
        self._build(
            {name: {source: lit[source] for source in lit if source in kept} for name, lit in mixtures}
        )

    def _values(self, section: str) -> dict[str, Any]:
        editors = ((key.rpartition("."), editor) for key, editor in self.editors.items())
        return self.sources[section] | {
            name: editor.get() for (at, _, name), editor in editors if at == section
        }

    def _build(self, mixtures: dict[str, dict[str, Any]]) -> None:
        self.editors, self._headings, cards = {}, {}, QGridLayout()
        cards.setSpacing(12)
        for number, name in enumerate(self.names("wheels")):
            cards.addWidget(self._wheel_card(name), *divmod(number, 2))
        for side in (0, 1):
            cards.setColumnStretch(side, 1)
        listed = MixtureList(self._choices, self._changed)
        listed.fill(mixtures)
        lamps = [self._lamps_card()] if self.names("lamps") else []
        self.editors["conditions"] = Editor(listed, lambda: dict(listed.mixtures), listed.fill)
        top = row(
            label(self._summary, "dim"),
            STRETCH,
            button(
                "Add a wheel…", partial(self._offer, "wheels", "wheel"), tip="A lamp behind a filter wheel"
            ),
            button(
                "Add a lamp…", partial(self._offer, "lamps", "lamp"), tip="A light that is switched or dimmed"
            ),
            button("Add a mixture…", listed.offer_new, tip="A further condition, of several lights at once"),
        )
        if old := self.takeWidget():
            old.deleteLater()  # one of its buttons may have led here
        self.setWidget(frame(column(top, cards, *lamps, listed, STRETCH, spacing=12, margins=(0, 12))))
        self._changed()

    def _editors_for(self, section: str) -> dict[str, Editor]:
        draft = _KINDS[section.partition(".")[0]].model_construct(**self.sources[section])
        editors = editors_of(draft, self._simulated, self._changed)
        self.editors |= {f"{section}.{name}": editor for name, editor in editors.items()}
        return editors

    def _wheel_card(self, name: str) -> QFrame:
        section = f"wheels.{name}"
        values = self.sources[section]
        filters = FilterTable(name, values["slots"], values.get("colours", {}), self._changed)
        self.editors |= {f"{section}.{key}": editor for key, editor in filters.editors().items()}
        title = f"{sentence(name)} wheel"
        return card(title, self._editors_for(section), corner=self._remover(section, name), below=filters)

    def _lamps_card(self) -> QFrame:
        table, headings = QGridLayout(), {}
        for number, name in enumerate(self.names("lamps"), start=1):
            editors = self._editors_for(f"lamps.{name}")
            table.addWidget(label(name), number, 0)
            for place, (key, editor) in enumerate(editors.items(), start=1):
                if number == 1:
                    headings[key] = label(setting_name(key), "hint")
                    table.addWidget(headings[key], 0, place)
                table.addWidget(editor.widget, number, place)
            table.addWidget(self._remover(f"lamps.{name}", name), number, len(editors) + 1)
        shown = frame(column(label("Lamps", "heading"), table, spacing=10, margins=14), "card")
        self._headings = headings  # only now have the editors a parent in which to be shown
        return shown

    def _changed(self) -> None:
        """A lamp shows only the settings that its driver uses."""
        for key, heading in self._headings.items():
            shown = False
            for name in self.names("lamps"):
                driver = self.editors[f"lamps.{name}.driver"].get()
                used = driver in LampSettings.USED_BY.get(key, (driver,))
                self.editors[f"lamps.{name}.{key}"].widget.setVisible(used)
                shown |= used
            heading.setVisible(shown)
        self._tell()

    def _remover(self, section: str, name: str) -> QPushButton:
        remove = button(
            "Remove", lambda: self.add_and_remove({section: None}), "quiet", "From the rig, once you save"
        )
        remove.setAccessibleName(f"Remove {name}")
        return remove

    def _choices(self) -> dict[str, list[str] | None]:
        """Each wheel's filters, and None for each lamp."""
        wheels = {name: list(self.editors[f"wheels.{name}.slots"].get()) for name in self.names("wheels")}
        return wheels | dict.fromkeys(self.names("lamps"))

    def _offer(self, kind: str, noun: str) -> None:
        def add(name: str) -> None:
            drivers = [self._values(f"{kind}.{other}")["driver"] for other in self.names(kind)]
            usual = "sim" if self._simulated else _KINDS[kind].model_fields["driver"].default
            self.add_and_remove(
                {f"{kind}.{name}": _NEW[kind] | {"driver": drivers[-1] if drivers else usual}}
            )

        dialogs.name_dialog(self, f"Add a {noun}", "Its name, such as top", self._choices(), add).open()
