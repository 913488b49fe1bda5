"""Sets a body's settings, and believes only what they read back as.

A write's result says little: a busy Nikon's is "not found" or even success, and a Sony takes its time.
"""

import time
from collections.abc import Callable
from enum import Enum, auto

import gphoto2 as gp

from drivers.camera import choices
from drivers.camera.description import DEVICE, LARGEST, Dial, Need, Rule, Way
from drivers.camera.link import BUSY_PAUSE_S, PATIENCE_S, Link, Refusal, Widget
from drivers.errors import DeviceSetupError

_REWRITE_S = 0.5
"""How long a write that seemed to succeed is given to show."""
_DECLINED = (gp.GP_ERROR, gp.GP_ERROR_BAD_PARAMETERS, gp.GP_ERROR_NOT_SUPPORTED)


class Outcome(Enum):
    HELD = auto()
    ABSENT = auto()
    UNOFFERED = auto()
    """It has the setting, but not the choice."""
    REFUSED = auto()


class Controls:
    def __init__(self, link: Link, read_events: Callable[[], object]) -> None:
        """Reading events refreshes what the library has cached, and is the one call that a dead link fails."""
        self._link = link
        self._read_events = read_events

    def force(self, rule: Rule) -> Outcome:
        for way in rule.ways:
            if self._fits(way) and (widget := self._link.widget(way.name)):
                return self._force(way, widget, insist=rule.need is not Need.SOFT)
        return Outcome.ABSENT

    def holds(self, rule: Rule) -> bool:
        return any(self._link.read(way.name) in way.values for way in rule.ways)

    def offer(self, name: str, value: str) -> None:
        """Write where the body has the setting, and take no for an answer."""
        widget = self._link.widget(name)
        if widget and not widget.readonly:
            self._write(name, value)

    def listed(self, dial: Dial) -> dict[str, float]:
        found = self._widget_of(dial)
        return choices.numbers(found.choices, dial) if found else {}

    def choose(self, dial: Dial, wanted: float) -> float:
        """Send a listed choice's exact text: the library turns a Nikon's `2.5` into 2 s without a word."""
        widget = self._widget_of(dial)
        # Some Sonys list no choices, and take any that they have.
        texts = (widget.choices or [f"{wanted:g}"]) if widget else []
        listed = choices.numbers(texts, dial)
        text = choices.nearest(listed, wanted, dial)
        if widget is None or text is None:
            self._read_events()
            offered = ", ".join(f"{value:.4g}" for value in listed.values())
            remedy = f"Choose one of {offered}." if listed else "Fit a lens that the camera can control."
            raise DeviceSetupError(DEVICE, f"It offers no {dial.noun} of {wanted:g}.", remedy)
        found = self._settle(widget, text, lambda now: choices.number(now, dial) == listed[text], insist=True)
        if choices.number(found, dial) != listed[text]:
            remedy = (
                "Choose a value that the body and the lens have, and set an aperture ring to A or lock it."
            )
            raise DeviceSetupError(DEVICE, f"Its {dial.noun} stays at {found} instead of {text}.", remedy)
        return listed[text]

    def _widget_of(self, dial: Dial) -> Widget | None:
        return next(filter(None, map(self._link.widget, dial.names)), None)

    def _fits(self, way: Way) -> bool:
        return way.if_listed is None or way.if_listed[1] in self._link.choices(way.if_listed[0])

    def _force(self, way: Way, widget: Widget, *, insist: bool) -> Outcome:
        values = way.values
        if values == LARGEST:
            values = (max(widget.choices, key=choices.magnitude, default=widget.value),)
        wanted = next((value for value in values if value in (widget.choices or values)), None)
        if wanted is None:
            return Outcome.UNOFFERED
        found = self._settle(widget, wanted, wanted.__eq__, insist=insist and widget.value not in values)
        return Outcome.HELD if found in values else Outcome.REFUSED

    def _settle(self, widget: Widget, text: str, is_right: Callable[[str], bool], *, insist: bool) -> str:
        """Write and read back until the patience runs out. Return what it then reads as."""
        write_at_s = time.monotonic()
        give_up_at_s = write_at_s + PATIENCE_S
        while not is_right(widget.value) and (insist or not widget.readonly):
            if time.monotonic() >= write_at_s:
                was_taken = not widget.readonly and self._write(widget.name, text)
                write_at_s = time.monotonic() + _REWRITE_S * was_taken
            self._read_events()
            widget = self._link.widget(widget.name) or widget
            if is_right(widget.value) or time.monotonic() > give_up_at_s:
                break
            time.sleep(BUSY_PAUSE_S)
        return widget.value

    def _write(self, name: str, text: str) -> bool:
        """A body that stays busy raises: that is worth a reconnect, and no menu would mend it."""
        try:
            self._link.write(name, text)
        except Refusal as refusal:
            if refusal.code not in _DECLINED:
                raise
            return False
        return True
