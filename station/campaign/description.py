"""The settings' description of the lights, and the one that is stored with the setup."""

from contextlib import suppress
from pathlib import Path

from analysis.dataset import Dataset
from analysis.dataset.dataset import SETTINGS_NAME
from analysis.errors import FileError, InputError
from analysis.lighting import Lighting
from analysis.remedies import Setting, Task, Text
from station.rig.simulated import suited_settings
from station.settings.schema import checked_settings
from station.settings.writing import Changes, new_settings_text, new_values


def create_dataset(folder: Path, rig: str | None, changes: Changes, *, simulated: bool) -> Dataset:
    values = new_values(rig, changes, simulated=simulated)
    settings = checked_settings(values, SETTINGS_NAME)
    if settings.simulated != simulated:
        raise InputError(f"The drivers are not those of a {'simulated' if simulated else 'real'} dataset.")
    if simulated:
        values = new_values(rig, suited_settings(settings) | changes, simulated=True)
    text = new_settings_text(values)
    return Dataset.create(folder, simulated=simulated, settings_text=text, lighting=settings.lighting)


def adopt(dataset: Dataset, lighting: Lighting) -> None:
    """Store it with the current setup, unless frames were shot under names whose meaning it changes.

    Setups that differ only in focus share a description, so that a corrected colour reaches all their scenes.
    The caller holds the lock.
    """
    if setup := setup_to_describe(dataset, lighting):
        dataset.describe(setup, lighting)


def follow(dataset: Dataset, lighting: Lighting) -> None:
    """Adopt a harmless change, if the dataset can be written to now. Any other waits for the next sweep."""
    with suppress(InputError, FileError):
        if setup_to_describe(dataset, lighting):
            with dataset.writing():
                adopt(dataset, lighting)


def setup_to_describe(dataset: Dataset, lighting: Lighting) -> str | None:
    """None where it is stored already. Raises where only a new setup can have it."""
    sharing = dataset.setups_sharing_lights(dataset.current_setup().id)
    stored = dataset.lighting(sharing[-1])
    if stored.model_dump_json() == lighting.model_dump_json():  # order counts too
        return None
    for setups in (sharing, sharing[-1:]):
        if not (changed := stored.altered_by(lighting, _names_in_use(dataset, setups))):
            return setups[0]
    raise InputError(
        f"The settings describe other lights than those that {sharing[-1]} has frames of: {changed}.",
        Text("Restore the lights in ", Setting(), ", or begin a new setup with ", Task.NEW_SETUP, "."),
    )


def _names_in_use(dataset: Dataset, setups: list[str]) -> set[str]:
    """With those of the other takes that theirs stand beside."""
    names: set[str] = set()
    for scene in dataset.scenes():
        shot = [take for take in scene.all_takes() if take.plan.setup in setups and take.has_frames]
        beside = scene.counting_takes() if set(shot) & set(scene.counting_takes()) else []
        names = names.union(*(take.plan.conditions for take in (*shot, *beside)))
    return names
