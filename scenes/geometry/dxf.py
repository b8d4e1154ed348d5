"""Outlines from DXF: the lines and curves of its model space, in its own units."""

import io
import logging
import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import ezdxf
import numpy as np
from ezdxf.document import Drawing as Document
from ezdxf.lldxf.tagger import ascii_tags_loader, binary_tags_loader
from ezdxf.lldxf.types import DXFTag
from ezdxf.math import ConstructionEllipse

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.figures import Figure, merge_figures
from simloupe.scenes.geometry.joining import loops_among
from simloupe.scenes.geometry.loops import Drawing, Notes, check_count, decimals_for, extent
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import sincos
from simloupe.scenes.settings.sources import stop_if_cancelled

_WIDEST_GAP = 1e-4  # of the size
_FLATNESS = 1e-6
_MOST_ENTITIES = 200_000
_SUBCLASSES = {"LWPOLYLINE": "AcDbPolyline", "SPLINE": "AcDbSpline", "ELLIPSE": "AcDbEllipse"}
_COMMON_CODES = (5, 6, 8, 48, 60, 62, 67, 330, 370)  # of what any entity may have, such as its layer
_NAME_CODES = (0, 2, 8, 100)
_Curve = Callable[[float], Numbers]  # gives rows of x, y and z, whose chords stray by no more than it is told

logging.getLogger("ezdxf").addHandler(logging.NullHandler())  # or its remarks would go to standard error


def read(path: Path, tolerance: float) -> Drawing:
    notes = Notes()
    try:
        with np.errstate(all="raise", under="ignore"):
            entities = list(_Entities(_document(path), notes))
            rough = [curve(math.inf) for _, curves in entities for curve in curves]
            if not rough:
                raise InputError(" ".join(["It has no lines or curves. Draw a closed shape.", *notes.sentences()]))
            size, lines, count = extent([points[:, :2] for points in rough]), [], 0
            if not 1e-100 < size < 1e100:
                raise InputError(f"The drawing is {size:g} wide. Draw at least one closed shape, of an ordinary size.")
            if not np.ptp(np.concatenate(rough)[:, 2]) <= _FLATNESS * size:
                raise InputError("It is not flat: z varies. Give an outline with the same z throughout.")
            for _, curves in entities:
                pieces = []
                for curve in curves:
                    stop_if_cancelled()
                    pieces.append(curve(tolerance * size)[:, :2])
                    check_count(count := count + len(pieces[-1]) - 1)
                lines.append(np.concatenate(pieces).round(decimals_for(size)))
    except InputError:
        raise
    except RecursionError:
        raise InputError("One of its blocks is used within itself. Explode it.") from None
    except Exception as error:  # a damaged file can fail anywhere in the library
        reason = " ".join(str(error).split()).rstrip(".") or "it ends too soon"
        raise InputError(f"It cannot be read as DXF ({reason:.150}). Save it again as DXF, and not as DWG.") from None
    names = [name for name, _ in entities]
    loops = {at: line for at, line in enumerate(lines) if (line[0] == line[-1]).all()}
    loose = [at for at in range(len(lines)) if at not in loops]
    found = loops_among([lines[at] for at in loose], [names[at] for at in loose], _WIDEST_GAP, size)
    loops |= {loose[members[0]]: loop for members, loop in found}
    for at in sorted(set(loose) - {loose[member] for members, _ in found for member in members}):
        notes.add("Lines that close no loop are left out", names[at])
    return Drawing(
        merge_figures([Figure(names[at], [loops[at]]) for at in sorted(loops)], tolerance, notes), notes.sentences()
    )


def _document(path: Path) -> Any:
    """The only text that matters is names, so their encoding does not."""
    if (content := path.read_bytes()).startswith(b"AutoCAD Binary DXF"):
        return Document.load(_marked(binary_tags_loader(content)))
    text = io.StringIO(content.decode("utf-8-sig", "backslashreplace").lstrip(), None)
    return Document.load(_marked(ascii_tags_loader(text)))


def _marked(tags: Iterator[Any]) -> Iterator[Any]:
    """Small programs leave out the subclass markers, which the library needs for the newer entities.

    The tags are repeated behind them, since it looks in front of them if the file names no version.
    """
    held: list[Any] = []
    modern = False
    for tag in tags:
        modern |= tag.code == 1 and tag.value.startswith("AC10") and tag.value.strip() > "AC1009"
        if tag.code == 100 and not modern:
            continue
        if tag.code == 0:
            stop_if_cancelled()
            if held and held[0].value in _SUBCLASSES and not any(one.code == 100 for one in held):
                common = [DXFTag(100, "AcDbEntity"), *(one for one in held if one.code in _COMMON_CODES)]
                own = [one for one in held[1:] if one.code not in _COMMON_CODES]
                held += [*common, DXFTag(100, _SUBCLASSES[held[0].value]), *own]
            yield from held
            held = []
        held.append(DXFTag(tag.code, tag.value.strip()) if tag.code in _NAME_CODES else tag)
    yield from held


class _Entities:
    """Yields a name and some curves for each entity that is shown."""

    def __init__(self, document: Any, notes: Notes) -> None:
        self._document, self._notes, self._count = document, notes, 0
        self._frozen = {layer.dxf.name.lower() for layer in document.layers if layer.is_frozen()}
        self._hidden = self._frozen | {layer.dxf.name.lower() for layer in document.layers if layer.is_off()}
        self._hidden.add("defpoints")

    def __iter__(self) -> Iterator[tuple[str, list[_Curve]]]:
        return self._among(self._document.modelspace(), np.eye(4), "0")

    def _among(self, entities: Any, matrix: Numbers, outer_layer: str) -> Iterator[tuple[str, list[_Curve]]]:
        """What a block has on layer 0 takes the layer of its reference."""
        for entity in entities:
            self._tally()
            kind, layer = entity.dxftype(), entity.dxf.layer if entity.dxf.is_supported("layer") else "0"
            layer = outer_layer if layer == "0" else layer
            name = f"{kind:.20} {entity.dxf.handle:.20} on layer {layer:.40}"
            if entity.dxf.is_supported("invisible") and entity.dxf.invisible:
                continue
            if layer.lower() in (self._frozen if kind == "INSERT" else self._hidden):
                self._notes.add("Hidden layers are left out", f"{layer:.40}")
            elif kind == "INSERT" and (block := entity.block()) is not None and len(block):
                for one in entity.multi_insert() if entity.mcount > 1 else [entity]:
                    yield from self._among(block, np.array(list(one.matrix44().rows())) @ matrix, layer)
            elif curves := list(_curves(entity)):
                yield name, [partial(_placed, curve, matrix) for curve in curves]
            else:
                self._notes.add("Only lines and curves are read, so these are left out", name)

    def _tally(self) -> None:
        stop_if_cancelled()
        self._count += 1
        if self._count > _MOST_ENTITIES:
            raise InputError(f"With its copies it has over {_MOST_ENTITIES:,} entities. Simplify it.")


def _placed(curve: _Curve, matrix: Numbers, stray: float) -> Numbers:
    points = curve(stray / np.linalg.norm(matrix[:3, :3], 2))
    return np.asarray((points[:, :, None] * matrix[:3, :3]).sum(axis=1) + matrix[3, :3])


def _curves(entity: Any) -> Iterator[_Curve]:
    """In order along the entity."""
    kind, given = entity.dxftype(), entity.dxf
    if kind == "LINE":
        yield lambda _: np.array([given.start.xyz, given.end.xyz])
    elif kind in ("CIRCLE", "ARC"):
        angles = (given.start_angle, given.end_angle) if kind == "ARC" else (0, 360)
        ellipse = (
            ConstructionEllipse.from_arc(given.center, given.radius, given.extrusion, *angles) if given.radius else 0
        )
        yield from [partial(_elliptical, ellipse)] if ellipse else []
    elif kind == "ELLIPSE":
        yield partial(_elliptical, entity.construction_tool())
    elif kind == "SPLINE":
        yield partial(_spline, entity.construction_tool())
    elif kind == "LWPOLYLINE":
        vertices = [(x, y, given.elevation, bulge) for x, y, bulge in entity.get_points("xyb")]
        yield from [partial(_polyline, vertices, entity.closed, entity.ocs())] * (len(vertices) > 1)
    elif kind == "POLYLINE" and (entity.is_2d_polyline or entity.is_3d_polyline):
        drawn = [one.dxf for one in entity.vertices if not one.dxf.flags & 16]  # which marks a spline's frame
        vertices = [(*one.location.xyz[:2], one.location.z or given.elevation.z, one.bulge) for one in drawn]
        axes = entity.ocs() if entity.is_2d_polyline else ezdxf.math.OCS()
        yield from [partial(_polyline, vertices, entity.is_closed, axes)] * (len(vertices) > 1)


def _angles(first: float, sweep: float, radius: float, stray: float) -> tuple[Numbers, Numbers]:
    """A multiple of four puts a circle's vertices at its extremes."""
    check_count(count := 4 * math.ceil(abs(sweep) * math.sqrt(radius / (8 * stray)) / 4 + 1))
    return sincos(first + sweep * np.linspace(0, 1, count + 1)[:, None])


def _elliptical(ellipse: Any, stray: float) -> Numbers:
    centre, major, minor = (np.array(one.xyz) for one in (ellipse.center, ellipse.major_axis, ellipse.minor_axis))
    sine, cosine = _angles(ellipse.start_param, ellipse.param_span, max(math.hypot(*major), math.hypot(*minor)), stray)
    return np.asarray(centre + cosine * major + sine * minor)


def _spline(spline: Any, stray: float) -> Numbers:
    points = []
    for point in spline.flattening(stray):
        stop_if_cancelled()
        points.append(point.xyz)
        check_count(len(points))
    return np.array(points)


def _polyline(vertices: list[Any], closed: bool, axes: Any, stray: float) -> Numbers:
    """A bulge is the tangent of a quarter of the angle through which the way to the next vertex turns."""
    rows = np.array(vertices + vertices[:closed], float)
    pieces, done = [], 0
    for at in np.flatnonzero((np.abs(rows[:-1, 3]) > 1e-9) & np.diff(rows[:, :2], axis=0).any(axis=1)).tolist():
        stop_if_cancelled()
        start, along, bulge = rows[at, :3], rows[at + 1, :3] - rows[at, :3], rows[at, 3]
        outward = -along / 2 - np.array([-along[1], along[0], 0]) * (1 - bulge**2) / (4 * bulge)
        sine, cosine = _angles(0, 4 * math.atan(bulge), math.hypot(*outward), stray)
        turned = (cosine - 1) * outward + sine * [-outward[1], outward[0], 0]
        pieces += [rows[done : at + 1, :3], (start + turned)[1:-1]]
        done = at + 1
    points = np.concatenate([*pieces, rows[done:, :3]])
    return np.asarray((points[:, :, None] * [axes.ux.xyz, axes.uy.xyz, axes.uz.xyz]).sum(axis=1))
