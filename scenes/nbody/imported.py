"""A scene whose bodies come from the user's file."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any

from pydantic import model_validator

from simloupe.scenes.errors import InputError
from simloupe.scenes.files import unsupported
from simloupe.scenes.files.formats import Imported
from simloupe.scenes.nbody.defaults import integration, scales
from simloupe.scenes.nbody.files import gadget, snapshots, tables
from simloupe.scenes.nbody.files.particles import Particles, under_gravity
from simloupe.scenes.nbody.integrators import IntegratorName
from simloupe.scenes.nbody.mechanics.bodies import Bodies
from simloupe.scenes.nbody.mechanics.potential import potential_of
from simloupe.scenes.nbody.mechanics.units import units_of
from simloupe.scenes.nbody.parameters import Axis, NbodyParameters, Precision, as_text
from simloupe.scenes.settings.parameters import NO_SLIDER, attachment, parameter
from simloupe.scenes.settings.sources import kept_until_changed
from simloupe.scenes.viewing.navigation import Camera

_HDF5, _NPY = b"\x89HDF\r\n\x1a\n", b"\x93NUMPY"
_TABLE_SUFFIXES = (".csv", ".ecsv", ".tsv", ".tab", ".tbl", ".txt", ".dat", ".ascii")
_default = NbodyParameters.redefault


def particles_in(path: str, columns: str, table: str = "") -> Particles:
    """Those of the file or, if none is named, of the table."""
    if not (path or table.strip()):
        raise InputError('There is no file of bodies. Name one, as in file = "bodies.csv", or write them as `table`.')
    return _read(Path(path), columns.strip()) if path else tables.read_text(table, columns.strip())


@kept_until_changed
def _read(path: Path, columns: str) -> Particles:
    """A file is known by how it starts: these formats have no suffixes that everyone keeps to."""
    with path.open("rb") as file:
        start = file.read(512)
    tipsy = snapshots.tipsy_header(start)
    if columns and (tipsy or start.startswith(_HDF5)):
        raise InputError("`columns` is for tables, and this is a snapshot. Leave it out.")
    if start.startswith(_HDF5):
        return gadget.read_gadget(path)
    if start.startswith(_NPY):
        return snapshots.read_npy(path, columns)
    if tipsy:
        return snapshots.read_tipsy(path, *tipsy)
    if stranger := unsupported.by_start(start):
        raise InputError(unsupported.by_suffix(path) or stranger)
    named_a_table = path.suffix.lower() in _TABLE_SUFFIXES
    try:
        return tables.read_table(path, columns, doubtful=not named_a_table)
    except InputError as error:
        if stranger := unsupported.by_suffix(path):
            raise InputError(stranger) from None
        if not isinstance(error, tables.NoTableError):
            raise
        if named_a_table:
            raise InputError(f"{error} Save the bodies as UTF-8 text, with a row for each.") from None
        raise unsupported.UnknownFileError(str(error)) from None


def _number(value: Any) -> float | None:
    """None for what is not a usable size: the parameter itself will say why."""
    with suppress(TypeError, ValueError):
        if 0 <= float(value) <= 1e30:
            return float(value)
    return None


def gravity_for(particles: Particles, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The file's units stand, unless the user has named others or a G that disagrees."""
    units = as_text(settings.get("units", particles.units))
    if "units" not in settings and "G" in settings and not units_of(units).suits(_number(settings["G"]) or 0.0):
        units = ""
    return {"G": units_of(units).gravity, "units": units}


def _suggested(particles: Particles, known: Mapping[str, Any]) -> dict[str, Any]:
    gravity, outside = _number(known["G"]) or 0.0, None
    with suppress(InputError):  # the parameter itself will say why
        outside = potential_of(str(known.get("potential", "")).rstrip(), gravity)
    integrator = (
        str(known.get("integrator", "leapfrog" if integration.asks_for_leapfrog(known) else "")).strip().lower()
    )
    return scales.default_settings(particles, gravity, _number(known.get("softening")), outside, integrator)


class FromFile(NbodyParameters):
    """A default of None is taken from the file, or chosen to suit its bodies."""

    featured = ("units", "integrator", "dt", "substeps", "softening", "watch", "follow", "trail")
    format_1 = MappingProxyType({"integrator": "leapfrog"})

    frames: int = _default("frames", 600)
    bodies: Annotated[int, NO_SLIDER] = _default("bodies", None)
    G: float = _default("G", None)
    units: str = _default("units", None)
    softening: float = _default("softening", None)
    dt: float = _default("dt", None)
    substeps: int = _default("substeps", None)
    integrator: IntegratorName = _default("integrator", None)
    eta: float = _default("eta", None)
    precision: Precision = _default("precision", None)
    trail: int = _default("trail", None)
    up: Axis = _default("up", None)
    camera: Camera = Camera(position=(0.0, 2.9, 2.4), target=(0.0, -0.1, 0.0))
    file: str = attachment("A table of bodies, or a GADGET HDF5 or TIPSY snapshot.")
    table: str = parameter("", "The text of a table of bodies, which is read if there is no file.")
    columns: str = parameter("", 'What a table\'s columns are, such as "skip m x y z vx vy vz". It overrides a header.')

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, values: dict[str, Any]) -> dict[str, Any]:
        given = {key: value for key, value in values.items() if value is not None}
        given["columns"] = _as_text(given.get("columns", ""))
        particles = particles_in(given.get("file", ""), given["columns"], str(given.get("table", "")))
        count = particles.rows.shape[1]
        if _number(given.get("bodies", count)) != count:
            raise InputError(f"bodies = {given['bodies']} cannot be used: the file holds {count:,}.")
        recorded = {key: value for key, value in particles.settings.items() if key in cls.model_fields}
        known = {"bodies": count, "up": "z"} | gravity_for(particles, given) | recorded | given
        particles = under_gravity(particles, _number(known["G"]) or 0.0)
        return {"eta": NbodyParameters.model_fields["eta"].default} | _suggested(particles, known) | known

    def input_files(self) -> list[Path]:
        return gadget.gadget_parts(Path(self.file)) if self.file else []

    def _bodies(self) -> Bodies:
        particles = particles_in(self.file, self.columns, self.table)
        return scales.bodies_of(under_gravity(particles, self.G), bool(self.outside))


def _as_text(columns: Any) -> str:
    return " ".join(map(str, columns)) if isinstance(columns, list | tuple) else str(columns)


def _of_gravity(particles: Particles, gravity: float, in_a_potential: bool) -> list[str]:
    """One note, for a user who has not chosen G."""
    units = f'units = "{particles.units}", so time is in {units_of(particles.units).time}' * bool(particles.units)
    if particles.gravity_source:
        return [f"G = {gravity:.6g}, from {particles.gravity_source}." + f" It has {units}." * bool(units)]
    if units or particles.holds_gm or "G" in particles.settings:
        return [f"The file gives {units}, and G = {gravity:.6g}."] * bool(units)
    if particles.types is not None:
        return ['The file gives no units, so G = 1. For GADGET\'s usual ones, --set units="kpc km/s 1e10Msun".']
    if not (particles.orbits or in_a_potential) and scales.is_unbound(particles, gravity):
        return ['With G = 1 they fly apart. Name their units, as in --set units="AU yr Msun".']
    return ["No units are named, so G = 1."]


def read(path: Path, settings: Mapping[str, Any]) -> Imported:
    particles = particles_in(str(path), _as_text(settings.get("columns", "")))
    known = {**gravity_for(particles, settings), **particles.settings, **FromFile.with_implied(settings)}
    gravity, notes = _number(known["G"]) or 0.0, list(particles.notes)
    particles = under_gravity(particles, gravity)
    if not {"G", "units"} & set(settings):
        notes += _of_gravity(particles, gravity, "potential" in settings)
    suggested = _suggested(particles, known)
    noted = ("integrator", "eta", "softening", "dt", "precision")
    if chosen := [f"{key} = {suggested[key]}" for key in noted if key in suggested and key not in known]:
        notes.append(f"{particles.rows.shape[1]:,} bodies. Chosen to suit them: {', '.join(chosen)}.")
    return Imported({"kind": "nbody", "model": "file", "file": str(path)}, tuple(notes))
