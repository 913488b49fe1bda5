"""Puts a body into the state that ground truth needs, and names what is left to be done by hand."""

from collections.abc import Iterable, Iterator

from drivers.camera.controls import Outcome
from drivers.camera.description import DEVICE, Maker, Need, Rule
from drivers.errors import DeviceSetupError
from drivers.protocols import Caution

Outcomes = dict[Rule, Outcome]


def require_usable(maker: Maker, outcomes: Outcomes) -> None:
    """The error names every setting that is wrong, so that one visit to the menus mends them all."""
    if outcomes[maker.manual_mode] is Outcome.ABSENT:
        problem = "It offers no exposure mode, so it cannot be driven."
        raise DeviceSetupError(DEVICE, problem, f"On the camera, {maker.usb_mode}.")
    wrong = _wrong(outcomes)
    if any(
        rule.need is Need.ESSENTIAL or (rule.need is Need.FIRM and outcomes[rule] is Outcome.REFUSED)
        for rule in wrong
    ):
        problem = f"It refuses {', '.join(rule.meaning for rule in wrong)}."
        raise DeviceSetupError(DEVICE, problem, by_hand(wrong))


def cautions(maker: Maker, outcomes: Outcomes) -> Iterator[Caution]:
    for rule in _wrong(outcomes):
        yield Caution(f"It could not be set to {rule.meaning}.", by_hand([rule]), seen=True)
    if unread := [rule for rule, outcome in outcomes.items() if outcome is Outcome.ABSENT and rule.remind]:
        yield Caution("Some settings cannot be read over USB.", by_hand(unread, ", where it has them"))
    if not maker.counts_releases:
        problem = "It tells no shutter count, so a frame is known to be new only by when it arrives."
        yield Caution(problem, "Keep off its shutter button while it is connected.")
    if not maker.repeats_focus:
        problem = "Its focus drive cannot return to a position, so a focus bracket asks for each slice."
        yield Caution(problem, "Focus by hand when asked. The other passes need nobody.")


def by_hand(rules: Iterable[Rule], proviso: str = "") -> str:
    return f"On the camera{proviso}, {'; '.join(dict.fromkeys(rule.by_hand for rule in rules))}."


def _wrong(outcomes: Outcomes) -> list[Rule]:
    return [
        rule
        for rule, outcome in outcomes.items()
        if outcome is not Outcome.HELD and (outcome is not Outcome.ABSENT or rule.need is Need.ESSENTIAL)
    ]
