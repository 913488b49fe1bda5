"""The parts of the API as one class."""

from station.api.instrument import Instrument
from station.api.running import Running


class Station(Running, Instrument):
    """One dataset, and the rig that its settings describe. Image libraries load when first needed.

    Long calls take `progress`, a function of (label, done, total) that cancels the job by raising. Calls that
    use the devices take an `Operator`, who hears events and answers prompts. `override` is a reason, which is
    recorded, to go past a refusal that protects the data.

    In the examples, `station` is a simulated dataset whose scene "vase" has a gray and a color pass under W1W2.

    >>> [scene.name for scene in Station(station.folder).status()]
    ['vase']
    """
