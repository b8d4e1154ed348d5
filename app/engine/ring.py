"""The shared memory that pictures cross in: the window shows one slot while the worker fills the other."""

from multiprocessing.heap import BufferWrapper
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from simloupe.engine.messages import Layer

SLOTS = 2
MAX_PIXELS = 3840 * 2160  # of colour, shared between a slot's layers
_SLOT_BYTES = 5 * MAX_PIXELS  # a byte more for each pixel holds the levels


class Ring:
    """The memory has no name, so nothing is left behind however the processes end."""

    def __init__(self) -> None:
        self._shared = BufferWrapper(SLOTS * _SLOT_BYTES)  # a RawArray would spend a tenth of a second on zeroing it

    @property
    def memory(self) -> "NDArray[np.uint8]":
        import numpy as np  # only now, so that the worker can be spawned first

        return np.frombuffer(self._shared.create_memoryview(), np.uint8)

    def start_of(self, slot: int) -> int:
        return slot * _SLOT_BYTES

    def image(self, layer: "Layer", depth: int) -> "NDArray[np.uint8]":
        size = layer.height * layer.width * depth
        return self.memory[layer.offset : layer.offset + size].reshape(layer.height, layer.width * depth)
