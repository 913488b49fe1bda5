"""Confirms from the frames which lamps were on. No controller knows of a dead bulb or a welded relay.

A frame must look as its condition did when it was switched on before. One that does not, or that has nothing to be
compared with, is judged against a trial: a test frame with everything off, and one with that light switched on afresh.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from analysis.dataset import Scene, Take
from analysis.dataset.records import CameraState, Pass, RigState, Step
from analysis.dataset.take import Frame
from analysis.errors import FileError
from drivers.errors import DeviceError
from station.capture.looks import Look, is_better_explained, mistaken_for, repainted
from station.operator import Activity
from station.rig.opened import OpenRig

_SAME = 0.04
_AS_PAINTED = 0.12
"""How far a pattern may differ: from one that was seen, and from one that is foreseen from the gray pass."""
_TWINS = 0.01
_LEAST_STUCK_SHARE = 0.05
"""Less light than this in a dark is left to the checks after the pass."""
_LAMPS = "Lamps"
_CHECK_LAMP = "Check its bulb, its power, its relay or dimmer and its `channel`, then resume the sweep."


class WrongLight(DeviceError):
    """The frames show that a lamp does not do what its controller says."""


def _looks_of(frames: Mapping[str, Frame]) -> dict[str, Look]:
    """A damaged frame only leaves its condition without a standard."""
    looks = {}
    for condition, frame in frames.items():
        with suppress(FileError):
            looks[condition] = Look.of(frame.mosaic())
    return looks


def watch_for(
    rig: OpenRig, scene: Scene, pass_: Pass, take: Take, metered: Mapping[str, Look]
) -> "LampWatch | None":
    """None for a rig without lamps: wheels report their slots, and their filters' colours are checked afterwards."""
    lighting, missing = rig.settings.lighting, set(take.missing_steps())
    if not lighting.lamps:
        return None
    lit = [step for step in take.plan.steps if step.condition in lighting.conditions]
    stored = {step.condition: take.frame(step) for step in lit if step not in missing}
    gray = {name: burst.frames[-1] for name, burst in scene.bursts("gray").items() if pass_ == "color"}
    return LampWatch(rig, take.plan.steps, metered, _looks_of(stored), _looks_of(gray))


class LampWatch:
    def __init__(
        self,
        rig: OpenRig,
        steps: Sequence[Step],
        metered: Mapping[str, Look],
        stored: Mapping[str, Look],
        gray: Mapping[str, Look],
    ) -> None:
        """`stored` are from the take's earlier frames. `gray` is empty unless the objects have been painted since."""
        self._rig, self._lighting = rig, rig.settings.lighting
        self._states = {step.condition: step.state for step in steps if step.state}
        self._states.pop(self._lighting.dark, None)
        self._seen = {**metered, **stored}
        self._shot = set(stored)
        self._gray = gray
        self._foreseen = repainted(self._gray, self._seen)
        self._tried: set[str] = set()

    def begin(self) -> None:
        """See that the lamps go off, that those which shine only in mixtures come on, and how the unknown look."""
        if not self._states:
            return
        slowest = max(self._states.values(), key=lambda state: state.camera.exposure_s)
        mixed = {lamp: state for name, state in self._states.items() for lamp in self._mixed_lamps(name)}

        def trial() -> None:
            dark = self._dark_frame(slowest)
            for lamp in sorted(mixed.keys() - self._states.keys()):
                self._lit_frame(lamp, self._state(lamp, mixed[lamp]), dark)

        self._insisting(trial)
        for name, state in self._states.items():
            if name not in self._seen and not (self._seen and name in self._gray):
                self._insisting(partial(self._try_lit, name, state))

    def vouches(self, step: Step, look: Look) -> bool:
        """Whether the frame is under its own light, as far as is known without a trial. Touches no device."""
        name = step.condition
        if name == self._lighting.dark:
            assert step.state is not None
            return self._stray_light(look, step.state.camera) is None
        if not self._fits(name, look):
            return False
        if name not in self._shot:
            self._warn_of_twins(name, look)
        self._shot.add(name)
        self._learn(name, look)
        return True

    def try_out(self, step: Step) -> None:
        """Learn how the step's light really looks, or raise `WrongLight` naming the lamp that does not obey."""
        assert step.state is not None
        dark = step.condition == self._lighting.dark
        self._insisting(
            partial(self._dark_frame, step.state)
            if dark
            else partial(self._try_lit, step.condition, step.state)
        )

    def _try_lit(self, name: str, state: RigState) -> None:
        dark = self._dark_frame(state)
        look = self._lit_frame(name, state, dark)
        if name in self._tried and not self._shoot(name, state).resembles(look, _SAME):
            problem = f"The light of {name} is not steady: two frames in a row differ."
            raise WrongLight(_LAMPS, problem, "Raise the lamp's `settle_s`, and keep the scene still.")
        if not self._fits(name, look):
            self._refuse_another_lamp(name, look)
            for lamp in self._mixed_lamps(name):
                self._lit_frame(lamp, self._state(lamp, state), dark)
            if name in self._shot and state.focus_steps is None:
                self._rig.warn(
                    f"{name} no longer looks as in its earlier frames: a lamp or the scene has changed."
                )
        self._tried.add(name)
        self._learn(name, look)

    def _fits(self, name: str, look: Look) -> bool:
        expected = self._expected(look)
        if (own := expected.pop(name, None)) is None:
            return False
        tolerance = _SAME if name in self._seen else _AS_PAINTED
        return look.resembles(own, tolerance) and not is_better_explained(look, own, list(expected.values()))

    def _expected(self, like: Look) -> dict[str, Look]:
        looks = self._foreseen | self._seen
        return {name: look for name, look in looks.items() if look.cells.shape == like.cells.shape}

    def _learn(self, name: str, look: Look) -> None:
        self._seen[name] = look
        self._foreseen = repainted(self._gray, self._seen)

    def _refuse_another_lamp(self, name: str, look: Look) -> None:
        """As after two plugs were exchanged. A mere metering frame is no evidence: it may be the faulty one."""
        expected, sources = self._expected(look), self._lighting.sources_of
        known = self._shot | self._gray.keys()
        others = {n: each for n, each in expected.items() if n in known and sources(n) != sources(name)}
        if name in known & expected.keys() and (other := mistaken_for(look, expected[name], others)):
            remedy = f"Put the plugs and channels back as they were, and retake both {name} and {other}."
            raise WrongLight(_LAMPS, f"{name} lights the scene as {other} did before.", remedy)

    def _warn_of_twins(self, name: str, look: Look) -> None:
        sources = self._lighting.sources_of
        for other, seen in self._expected(look).items():
            if (
                other in self._shot
                and sources(other).isdisjoint(sources(name))
                and look.resembles(seen, _TWINS)
            ):
                self._rig.warn(
                    f"{name} and {other} light the scene alike. See that they are different lamps."
                )

    def _dark_frame(self, like: RigState) -> Look:
        look = self._shoot(self._lighting.dark, self._state(self._lighting.dark, like))
        if (share := self._stray_light(look, like.camera)) is None:
            return look
        lamps = {lamp.name for lamp in self._lighting.lamps}
        for name, lit in self._expected(look).items():
            if name in lamps and look.resembles(lit, _AS_PAINTED):
                problem = (
                    "The scene looks the same whether it is switched on or off: it is stuck on, or dead."
                )
                raise WrongLight(f"Lamp {name}", problem, _CHECK_LAMP)
        remedy = "Look for a lamp that is stuck on, and darken the room. Then resume the sweep."
        raise WrongLight(_LAMPS, f"With every lamp off, {share:.0%} of a condition's light remains.", remedy)

    def _lit_frame(self, name: str, state: RigState, dark: Look) -> Look:
        look = self._shoot(name, state)
        if not look.outshines(dark):
            lamps = self._lamps_of(name)
            device = f"Lamp {lamps[0]}" if len(self._lighting.sources_of(name)) == len(lamps) == 1 else _LAMPS
            raise WrongLight(device, f"Switching {name} on adds no light to the scene.", _CHECK_LAMP)
        return look

    def _stray_light(self, dark: Look, camera: CameraState) -> float | None:
        """Its share of the dimmest condition that is shot no slower, if that is more than a sound rig leaves."""
        slow = 1.01 * camera.exposure_s
        levels = [
            look.level
            for name, look in self._expected(dark).items()
            if name in self._states and self._states[name].camera.exposure_s <= slow
        ]
        limit = max(self._rig.settings.truth.limits.light_leak, _LEAST_STUCK_SHARE)
        if not levels or dark.level <= limit * min(levels) + dark.noise:  # Noise clipped at black has a mean.
            return None
        return dark.level / max(min(levels), dark.level)

    def _insisting(self, trial: Callable[[], object]) -> None:
        """A lamp that missed one command obeys after a reconnect. A device's own failures are the rig's to retry."""
        retries = self._rig.settings.capture.retries
        for retry in range(retries + 1):
            try:
                trial()
                return
            except WrongLight as error:
                if retry == retries:
                    raise
                self._rig.reconnect_lights(error, retry)

    def _shoot(self, name: str, state: RigState) -> Look:
        self._rig.operator.notify(Activity(f"Testing the lamps: {name}"))
        self._rig.operator.checkpoint()
        return Look.of(self._rig.shoot_audited(state)[1])

    def _state(self, name: str, like: RigState) -> RigState:
        return self._rig.state_for(name, like.camera).model_copy(update={"polarizer": like.polarizer})

    def _lamps_of(self, name: str) -> list[str]:
        return [lamp.name for lamp in self._lighting.lamps if lamp.name in self._lighting.sources_of(name)]

    def _mixed_lamps(self, name: str) -> Iterable[str]:
        return self._lamps_of(name) if len(self._lighting.sources_of(name)) > 1 else ()
