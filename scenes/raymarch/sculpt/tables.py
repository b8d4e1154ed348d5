"""The one array on the device that holds a scene's distance grid, and then the tables of its meshes and profiles."""

from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.raymarch.solids import TABLE_STEP
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.raymarch.language.files import Table
from simloupe.scenes.raymarch.language.grids import DistanceGrid


class Tables:
    """Gives each table a place in the device's array, and writes the array when it is needed."""

    def __init__(self) -> None:
        self._array = DeviceArray(1)
        self._placed: dict[object, tuple[int, Numbers]] = {}
        self._kept: dict[object, tuple[int, Numbers]] = {}
        self._written: dict[object, tuple[int, Numbers]] = {}

    def clear(self, grid: DistanceGrid | None) -> None:
        self._placed = {grid: (0, grid.values)} if grid else {}

    def keep(self) -> None:
        """`rewind` will come back to those that are placed now."""
        self._kept = dict(self._placed)

    def rewind(self) -> None:
        self._placed = dict(self._kept)

    def place(self, table: Table) -> int:
        """Where it starts, in steps that are long enough for float32 to count them."""
        if table not in self._placed:
            self._placed[table] = (-(-self._end // TABLE_STEP) * TABLE_STEP, table.numbers)
        return self._placed[table][0] // TABLE_STEP

    @property
    def _end(self) -> int:
        return max((first + numbers.size for first, numbers in self._placed.values()), default=0)

    def on_device(self) -> DeviceArray:
        """Only what has changed is copied."""
        if (array := self._array.at_least(self._end + 1)) is not self._array:
            self._array, self._written = array, {}
        for key, (first, numbers) in self._placed.items():
            if key not in self._written or self._written[key][0] != first:
                array.write(numbers, first)
        self._written = dict(self._placed)
        return array
