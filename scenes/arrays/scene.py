"""The scene that another program's frames are replayed in. Its model is in no list."""

import math

from simloupe.scenes.arrays.layout import AxisLayout
from simloupe.scenes.arrays.parameters import ArrayLook, ArrayParameters
from simloupe.scenes.files.scene import Model, Scene
from simloupe.scenes.settings.parameters import MAX_SIDE

MODEL = Model(
    "arrays",
    False,
    ArrayParameters,
    f"{__package__}.painting:StoredArrays",
    f"{__package__}.oracle:ArrayOracle",
    takes_a_reference=True,
)


def scene_of(name: str, channel: str, shape: tuple[int, ...], frames: int, notes: tuple[str, ...] = ()) -> Scene:
    """A volume is first cut through its middle, since its faces are often empty."""
    layout = AxisLayout.of(shape, False, False)
    scale = min(MAX_SIDE / max(layout.size), 1)
    height, width = (math.ceil(side * scale) for side in layout.size)
    look = ArrayLook(slice=min(layout.middle, 1_000_000))
    parameters = ArrayParameters(frames=frames, channel=channel, shape=shape, width=width, height=height, look=look)
    return Scene(name, MODEL, parameters, name, notes=notes)
