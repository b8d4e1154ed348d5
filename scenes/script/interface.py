"""The public class for a simulation in one file. This module does not load Taichi."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, get_origin, get_type_hints

from numpy.typing import ArrayLike, NDArray
from pydantic import ValidationError, create_model
from pydantic.fields import FieldInfo

from simloupe.scenes.errors import InputError, suggestion
from simloupe.scenes.settings.declared import declared
from simloupe.scenes.settings.parameters import ParameterGroup, parameter, redefaulted
from simloupe.scenes.settings.parsing import as_meant, refusal, respelt


class Simulation:
    """Write `start` and `step`. Each annotated attribute is a parameter, and `Heat(rate=0.1)` sets one."""

    substeps: int = parameter(1, "Steps in a frame.", 1, 1_000_000)

    channels: ClassVar[Sequence[str]] = ()  # attributes that hold fields or ndarrays; by default, all that do
    state: ClassVar[Sequence[str]] = ()  # the attributes that a step needs from the one before
    frames: ClassVar[int | None] = None
    look: ClassVar[Mapping[str, Any]] = {}  # the defaults of look.palette, look.range and look.slice
    canvas: ClassVar[tuple[int, int]] = (512, 512)  # the size of what `draw` is given
    options: ClassVar[Mapping[str, Any]] = {}  # for `ti.init`

    def __init__(self, **settings: Any) -> None:
        vars(self).update(parameters_of(type(self), settings))

    @property
    def atol(self) -> float:
        """A cell may miss its reference by atol + rtol·|expected|. A plain number will do for either."""
        return 0.0

    @property
    def rtol(self) -> float:
        return 0.0

    def start(self) -> None:
        """Makes the fields, and fills them with frame 0."""
        raise NotImplementedError(f"{type(self).__name__} needs a method start(self).")

    def step(self) -> None:
        raise NotImplementedError(f"{type(self).__name__} needs a method step(self).")

    def draw(self, gui: Any) -> None:
        """Draws the frame on a `ti.GUI`, which gives the channel `picture`."""

    def reference(self, index: int, channel: str) -> ArrayLike | None:
        """What a channel should hold, worked out in NumPy. `start` has not been called."""
        return None

    def reference_step(self, state: dict[str, NDArray[Any]]) -> Mapping[str, ArrayLike] | None:
        """`step` in NumPy: the next state, and any other channels. It serves where `reference` has no answer."""
        return None


def overrides(simulation: Simulation, method: str) -> bool:
    return getattr(type(simulation), method) is not getattr(Simulation, method)


def class_in(names: Mapping[str, Any]) -> type[Simulation] | None:
    """The last that a module defines, so that earlier ones can be its bases."""
    classes = [one for one in names.values() if isinstance(one, type) and issubclass(one, Simulation)]
    defined = [one for one in classes if one.__module__ in ("__main__", names["__name__"])]
    return defined[-1] if defined else None


def parameters_of(cls: type[Simulation], settings: Mapping[str, Any]) -> ParameterGroup:
    hints = {name: hint for name, hint in get_type_hints(cls).items() if ClassVar not in (hint, get_origin(hint))}
    fields: dict[str, Any] = {
        name: (hint, _declaration(cls, name))
        for name, hint in hints.items()
        if hasattr(cls, name) and name not in ("frames", *vars(Simulation).keys() - {"substeps"}) and name[0] != "_"
    }
    if len({name.lower() for name in fields}) < len(fields):
        raise InputError(f"Two of {cls.__name__}'s parameters differ only in letter case, which --set ignores.")
    group = create_model(cls.__name__, __base__=ParameterGroup, **fields)
    entries = {entry.key: entry for entry in declared(group.model_construct())}
    given = respelt(settings, fields)
    for key in given.keys() - entries.keys():
        raise InputError(f"{cls.__name__} has no parameter {key!r}. {suggestion(key, entries)}")
    try:
        return group.model_validate(
            {key: as_meant(entry, given.get(key, entry.value)) for key, entry in entries.items()}
        )
    except ValidationError as error:
        raise refusal(error) from None


def _declaration(cls: type[Simulation], name: str) -> Any:
    """A plain value is a new default for what a base class declares."""
    values = [vars(base)[name] for base in cls.__mro__ if name in vars(base)]
    first = next((value for value in values if isinstance(value, FieldInfo)), parameter(None))
    return first if first is values[0] else redefaulted(first, values[0])
