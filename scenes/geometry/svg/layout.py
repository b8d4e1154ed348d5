"""Which of a document's shapes a browser would draw, where, and with what paint."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.figures import Colour
from simloupe.scenes.geometry.loops import check_count
from simloupe.scenes.geometry.svg import paths
from simloupe.scenes.geometry.svg.styles import Document, Style, check_elements, colour, tag
from simloupe.scenes.geometry.svg.units import (
    Box,
    LengthContext,
    UnreadableError,
    affine,
    quantities,
    view_box_transform,
)
from simloupe.scenes.oracle import Numbers

_GROUPS = ("g", "a", "switch", "svg", "use")
_LEFT_OUT = {
    "text": "Text is left out until it is converted to paths",
    "flowRoot": "Text is left out until it is converted to paths",
    "image": "Images are left out",
    "foreignObject": "Embedded HTML is left out",
}
_ANIMATIONS = ("animate", "animateTransform", "animateMotion", "set", "script")
_IGNORED = {"filter": "Filters", "offset-path": "Motion paths"}
_IGNORED |= dict.fromkeys(("marker", "marker-start", "marker-mid", "marker-end"), "Markers")
_PATTERNED: Colour = (0.5, 0.5, 0.5, 0.5)
_CHORDS_FOR_A_BOX = 256
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])


@dataclass(frozen=True, eq=False)
class SvgShape:
    """A path or a basic shape, with its paint."""

    name: str
    subpaths: Sequence[paths.Subpath]
    fill: Colour | None = None
    stroke: Colour | None = None
    stroke_width: float = 0.0
    rule: str = ""  # the fill rule, if the file gives one
    visible: bool = True  # though it may have no paint


@dataclass(eq=False)
class Group:
    """Shapes and other groups, under one transform and its clips."""

    parts: Sequence["Group | SvgShape"] = ()
    matrix: Numbers = field(default_factory=affine)
    clips: list["Group"] = field(default_factory=list)  # in the coordinates of its parts
    by_brightness: bool = False  # as a clip, it is a mask that lets through only what is light

    def shapes(self, matrix: Numbers) -> Iterator[tuple[SvgShape, Numbers, tuple[tuple["Group", Numbers], ...]]]:
        """Each, with the matrix that places it and the clips that hold it."""
        matrix = self.matrix @ matrix
        own = tuple((clip, matrix) for clip in self.clips)
        for part in self.parts:
            for shape, placing, clips in part.shapes(matrix) if isinstance(part, Group) else [(part, matrix, ())]:
                yield shape, placing, own + clips

    def box(self) -> Box:
        """Of its parts, before its own matrix."""
        corners = self._corners()
        return [*corners[0], *corners[2] - corners[0]] if len(corners) else [0, 0, 0, 0]

    def _corners(self) -> Numbers:
        """As in most browsers, a part that is turned counts with the corners of its own box."""
        points = [np.zeros((0, 2))]
        for part in self.parts:
            if isinstance(part, Group):
                points.append(part._corners() @ part.matrix[:2, :2] + part.matrix[2, :2])
            else:
                points += [paths.flattened(one, affine(), _CHORDS_FOR_A_BOX) for one in part.subpaths]
        every = np.concatenate(points)
        return np.asarray(every.min(axis=0) + _SQUARE[:4] * np.ptp(every, axis=0)) if len(every) else every


@dataclass(frozen=True)
class _Context:
    """What an element is given by those round it."""

    style: Style
    units: LengthContext
    opacity: float = 1.0
    clipping: bool = False  # its shapes are those of a clip path, so their paint counts for nothing
    within: tuple[Element, ...] = ()


class SvgLayout:
    """Turns a document's elements into the groups and shapes that a browser would draw."""

    def __init__(self, document: Document, pixels: dict[str, float]) -> None:
        self._document, self._elements, self._segments = document, 0, 0
        for element in document.root.iter():
            if tag(element) in _ANIMATIONS:
                self._note("Animations and scripts are ignored", element)
        check_count(sum(paths.fewest_segments(one.get("d") or one.get("points", "")) for one in document.root.iter()))
        check_elements(self._copies(document.root, {}))
        self.page: Box = (0, 0, math.nan, math.nan)  # the view box
        self.root = self._group(document.root, _Context({}, LengthContext(pixels | {"em": 16, "rem": 16}, self.page)))

    def _note(self, reason: str, element: Element) -> None:
        self._document.notes.add(reason, self._document.name(element))

    def _copies(self, element: Element, counted: dict[Element, int]) -> int:
        """Counted first, since drawing that many would be slow."""
        if element not in counted:
            counted[element] = 0
            used = self._document.linked(element.get("href", "")) if tag(element) == "use" else None
            counted[element] = 1 + sum(self._copies(one, counted) for one in (element if used is None else [used]))
        return counted[element]

    def _group(self, element: Element, outer: _Context, use: Style | None = None) -> Group:
        """`use` is the style of the <use> that draws it, if one does."""
        self._elements += 1
        check_elements(self._elements)
        try:
            if element in outer.within:
                raise UnreadableError("a link", "leads back to it")
            kind, context = tag(element), self._entered(element, outer)
            if context.style.get("display", "").lower() == "none" or not _is_chosen(element):
                return Group()
            if kind in _LEFT_OUT and context.opacity:
                self._note(_LEFT_OUT[kind], element)
            if kind not in (*paths.SHAPES, *_GROUPS) and not (kind == "symbol" and use is not None):
                return Group()
            group = Group(self._parts(element, context, use or {}))
            group.matrix = self._matrix(element, context, group)
            self._clip(element, context, group)
        except InputError:
            raise
        except (ValueError, ArithmeticError) as error:
            reason = error if isinstance(error, UnreadableError) else "a number is out of range or cannot be understood"
            raise InputError(f"In {self._document.name(element)}, {reason}. Mend it, or save as plain SVG.") from None
        return group

    def _entered(self, element: Element, outer: _Context) -> _Context:
        style = self._document.style(element, outer.style)
        units = outer.units.with_font(style["font-size"], element is self._document.root)
        style["font-size"] = repr(units.pixels["em"])
        diagonal = math.hypot(*units.viewport[2:]) / math.sqrt(2)
        style["stroke-width"] = repr(units.length_or(1, style["stroke-width"], diagonal))
        opacity = 1.0 if outer.clipping else outer.opacity * _share(style.get("opacity") or "1", units)
        return _Context(style, units, opacity, outer.clipping, (*outer.within, element))

    def _parts(self, element: Element, context: _Context, use: Style) -> Sequence[Group | SvgShape]:
        kind, style = tag(element), context.style
        if kind in paths.SHAPES:
            return [self._shape(element, context)]
        if kind in ("svg", "symbol"):
            return self._viewport(element, context, use)
        if kind == "use":
            if (target := self._document.linked(style.get("href", ""))) is None:
                self._note("A link to what is not in the file draws nothing", element)
                return []
            return [self._group(target, context, style)]
        children = list(element)
        if kind == "switch":
            drawable = (one for one in element if tag(one) in (*paths.SHAPES, *_GROUPS, *_LEFT_OUT))
            children = [one for one in drawable if _is_chosen(one) and tag(one) != "flowRoot"][:1]
        return [self._group(child, context) for child in children]

    def _viewport(self, element: Element, context: _Context, use: Style) -> list[Group]:
        """The outermost one is left in the units of its view box, and cuts nothing off."""
        style, units = context.style, context.units
        view = [float(one) for one in quantities(style.get("viewBox", ""))]
        view = view if len(view) == 4 and min(view[2:]) >= 0 else []
        sizes = {key: use.get(key) or style.get(key) or "auto" for key in ("width", "height")}
        if element is self._document.root:
            given = (units.length_or(math.nan, text, math.nan) for text in sizes.values())
            port = self.page = view or [0, 0, *given]
        else:
            port = [units.along(key, style.get(key) or "0") for key in "xy"]
            port += [units.along(key, text.replace("auto", "100%")) for key, text in sizes.items()]
        if any(side <= 0 for side in (*port[2:], *view[2:])):
            return []
        inner = replace(context, units=LengthContext(units.pixels, (0, 0, *(view or port)[2:])))
        group = Group([self._group(child, inner) for child in element])
        if element is self._document.root:
            return [group]
        aspect = style.get("preserveAspectRatio", "")
        group.matrix = view_box_transform(view, port, aspect) if view else affine(e=port[0], f=port[1])
        corners = _SQUARE * port[2:] + port[:2]
        frame = Group([SvgShape("", [paths.Subpath([corners], True)], (0, 0, 0, 1))])
        return [Group([group], clips=[frame] * (style.get("overflow", "").lower() not in ("visible", "auto")))]

    def _shape(self, element: Element, context: _Context) -> SvgShape:
        style, name = context.style, self._document.name(element)
        self._segments += paths.fewest_segments(style.get("d") or style.get("points", ""))
        check_count(self._segments)
        subpaths = paths.subpaths(tag(element), style, context.units.along)
        if style["visibility"].lower() in ("hidden", "collapse") or not context.opacity:
            return SvgShape(name, subpaths, visible=False)
        if context.clipping:
            return SvgShape(name, subpaths, (0, 0, 0, 1), rule=style["clip-rule"].lower())
        fill, stroke = (self._paint(key, context) for key in ("fill", "stroke"))
        width = float(style["stroke-width"])
        return SvgShape(name, subpaths, fill, stroke if width > 0 else None, width, style["fill-rule"].lower())

    def _paint(self, key: str, context: _Context) -> Colour | None:
        text, paint = context.style[key], None
        if text.lower().startswith("url("):
            text, server = text.partition(")")[2].strip(), self._document.linked(text)
            if server is not None:
                stops = [self._document.style(one, {}) for one in server if tag(one) == "stop"]
                clear = stops and not any(_share(one.get("stop-opacity") or "1", context.units) for one in stops)
                paint, text = None if clear else _PATTERNED, "none"
        paint = paint or colour(context.style["color"] if text.lower() == "currentcolor" else text)
        if not paint:
            return None
        opacity = paint[3] * context.opacity * _share(context.style[f"{key}-opacity"], context.units)
        return (*paint[:3], opacity) if opacity else None

    def _matrix(self, element: Element, context: _Context, group: Group) -> Numbers:
        style, units = context.style, context.units
        given = {
            key: text for key in ("translate", "rotate", "scale") if key in style["css"].split() if (text := style[key])
        }
        text = " ".join(f"{key}({text})" for key, text in given.items() if text.lower() != "none")
        if (whole := style.get("transform", "").lower()) != "none":
            text += whole
        shift = [units.along(key, style.get(key) or "0") if tag(element) == "use" else 0 for key in "xy"]
        matrix = affine(e=shift[0], f=shift[1])
        if not text:
            return matrix
        if "transform" in style["css"].split() and re.search(
            r"(translate|rotate|skew)\w?\([^a-z%)]*[1-9][^a-z%)]*\)", whole
        ):
            self._note("A CSS transform with no units is applied, though a browser would ignore it", element)
        box = self.page if element is self._document.root else units.viewport
        if (reference := style.get("transform-box", "").lower()) in ("fill-box", "content-box"):
            box = Group([Group(group.parts, matrix)]).box()
        elif reference not in ("", "view-box"):
            raise UnreadableError(f"transform-box: {reference}", "is not supported")
        return np.asarray(matrix @ units.transform(text, style.get("transform-origin", ""), box))

    def _clip(self, element: Element, context: _Context, group: Group) -> None:
        for key, what in _IGNORED.items():
            if context.style.get(key, "").lower() not in ("", "none") and tag(element) in (*paths.SHAPES, "use", "g"):
                self._note(f"{what} are ignored", element)
        for key, kind in (("clip-path", "clipPath"), ("mask", "mask")):
            if (link := context.style.get(key, "")).lower() in ("", "none"):
                continue
            if (stencil := self._document.linked(link)) is None or tag(stencil) != kind:
                self._note(f"A {key} that names no <{kind}> in the file is ignored", element)
            elif stencil in context.within:
                raise UnreadableError(f"its {key}", "leads back to itself")
            else:
                group.clips.append(self._stencil(stencil, context, group))

    def _stencil(self, element: Element, user: _Context, held: Group) -> Group:
        """A clip path or a mask. It takes its style from where it stands, and not from what uses it."""
        line, context = [element], _Context({}, user.units)
        while line[-1] in self._document.parents:
            line.append(self._document.parents[line[-1]])
        for one in reversed(line):
            context = self._entered(one, context)
        is_mask, style = tag(element) == "mask", context.style
        context = _Context(style, context.units, 1.0, not is_mask, (*user.within, element))
        parts = [self._group(one, context) for one in element if is_mask or tag(one) not in ("g", "svg", "switch", "a")]
        content = Group(parts)
        if style.get("maskContentUnits" if is_mask else "clipPathUnits") == "objectBoundingBox":
            x, y, width, height = held.box()
            content.matrix = affine(width, 0, 0, height, x, y)
        stencil = Group([content], by_brightness=is_mask and style.get("mask-type", "").lower() != "alpha")
        if is_mask:
            self._note("A mask is taken as all or nothing, and as having no frame", element)
        else:
            content.matrix = content.matrix @ self._matrix(element, context, content)
        outer = Group(held.parts)
        self._clip(element, context, outer)
        stencil.clips = outer.clips
        return stencil


def _share(text: str, units: LengthContext) -> float:
    return min(max(units.length_or(1, text, 1), 0), 1)


def _is_chosen(element: Element) -> bool:
    """As by a browser in English."""
    languages = {one.strip().partition("-")[0].lower() for one in element.get("systemLanguage", "en").split(",")}
    return "en" in languages and element.get("requiredExtensions") in (None, "http://www.w3.org/1999/xhtml")
