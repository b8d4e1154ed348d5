"""An SVG file's elements, and the style that the CSS cascade gives each."""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import cssselect2
import tinycss2
from tinycss2.color4 import parse_color

from simloupe.scenes.errors import InputError
from simloupe.scenes.geometry.figures import Colour
from simloupe.scenes.geometry.loops import Notes
from simloupe.scenes.settings.sources import stop_if_cancelled

Style = Mapping[str, str]
MAX_ELEMENTS = 100_000
_MOST_MEGABYTES = 64
_SVG = "{http://www.w3.org/2000/svg}"
_INHERITED = {
    "fill": "black",
    "fill-opacity": "1",
    "fill-rule": "",
    "clip-rule": "nonzero",
    "stroke": "none",
    "stroke-opacity": "1",
    "stroke-width": "1",
    "color": "black",
    "visibility": "visible",
    "font-size": "16",
    **dict.fromkeys(("marker", "marker-start", "marker-mid", "marker-end"), "none"),
}
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,((?:[^()]|\([^()]*\))*))?\)")
_LONGEST_VALUE = 10_000


class Document:
    """A parsed SVG file, with its style sheets."""

    def __init__(self, path: Path) -> None:
        self.notes = Notes()
        self._lines: dict[Element, int] = {}
        self.root = self._parsed(_content(path))
        if tag(self.root) != "svg":
            raise InputError("It has no <svg> element. Save it again as plain SVG.")
        self.parents = {child: one for one in self.root.iter() for child in one}
        self._by_id = {one.get("id"): one for one in reversed(self._lines)}
        self._rules = self._matched()

    def name(self, element: Element) -> str:
        identity = f' id="{element.get("id"):.40}"' if element.get("id") else ""
        return f"<{element.tag.rpartition('}')[2]}{identity}> on line {self._lines[element]}"

    def linked(self, link: str) -> Element | None:
        """From #id or url(#id)."""
        found = re.match(r"""\s*(?:url\(\s*["']?)?#([^"')\s]+)""", link, re.I)
        return self._by_id.get(found[1]) if found else None

    def style(self, element: Element, parent: Style) -> dict[str, str]:
        """Every attribute counts as a property, beneath the style sheets. What came from CSS is listed in "css"."""
        rules = sorted([*self._rules.get(element, ()), *_declarations(element.get("style", ""))], key=lambda it: it[0])
        css = {name: value for _, name, value in rules if _is_valid(name, value)}
        own = {name: value.strip() for name, value in element.items() if _is_valid(name, value)} | css
        inherited = _INHERITED | {name: parent[name] for name in parent if name in _INHERITED or name[:2] == "--"}
        style = inherited | own
        for name, value in own.items():
            value = style[name] = _substituted(value, style) if name[:2] != "--" else value
            if (word := value.lower() if len(value) < 8 else value) in ("inherit", "initial", "unset", "revert", ""):
                source = parent if word == "inherit" else _INHERITED if word == "initial" else inherited
                style[name] = source.get(name, inherited.get(name, ""))
        return style | {"css": " ".join(css)}

    def _parsed(self, content: bytes) -> Element:
        """ElementTree's own parser does not keep lines."""
        builder, parser = TreeBuilder(), expat.ParserCreate(namespace_separator="}")

        def start(name: str, attributes: dict[str, str]) -> None:
            attributes = {key.replace("http://www.w3.org/1999/xlink}", ""): text for key, text in attributes.items()}
            self._lines[builder.start("{" * ("}" in name) + name, attributes)] = parser.CurrentLineNumber
            check_elements(len(self._lines))

        def instruct(target: str, _data: str) -> None:
            if target == "xml-stylesheet":
                self.notes.add("Style sheets in other files are not read", "<?xml-stylesheet>")

        parser.StartElementHandler, parser.CharacterDataHandler = start, builder.data
        parser.EndElementHandler = lambda name: builder.end("{" * ("}" in name) + name)
        parser.ProcessingInstructionHandler = instruct
        try:
            parser.Parse(content, True)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise InputError(f"It is not well-formed SVG: {error}. Save it again as plain SVG.") from None
        return builder.close()

    def _matched(self) -> dict[Element, list[tuple[bool, str, str]]]:
        matcher, matched = cssselect2.Matcher(), {}
        sheets = [one for one in self.root.iter() if tag(one) == "style" and "css" in one.get("type", "css").lower()]
        for sheet in sheets:
            if self._applies(sheet.get("media", ""), sheet):
                for selector, content in self._selectors(sheet.text or "", sheet):
                    matcher.add_selector(selector, _declarations(tinycss2.serialize(content)))
        for wrapper in cssselect2.ElementWrapper.from_xml_root(self.root).iter_subtree() if sheets else ():
            stop_if_cancelled()
            found = (declarations for *_, pseudo, declarations in matcher.match(wrapper) if not pseudo)
            matched[wrapper.etree_element] = [one for declarations in found for one in declarations]
        return matched

    def _selectors(self, css: Any, sheet: Element) -> Iterator[tuple[Any, Any]]:
        for rule in tinycss2.parse_stylesheet(css, skip_comments=True, skip_whitespace=True):
            keyword = getattr(rule, "lower_at_keyword", "")
            if rule.type == "qualified-rule":
                try:
                    yield from ((one, rule.content) for one in cssselect2.compile_selector_list(rule.prelude))
                except (cssselect2.SelectorError, NotImplementedError):
                    self.notes.add("A rule whose selector cannot be read is ignored", self.name(sheet))
                if any(token.type == "{} block" for token in rule.content):
                    self.notes.add("Nested CSS rules are ignored", self.name(sheet))
            elif keyword == "media":
                if self._applies(tinycss2.serialize(rule.prelude), sheet):
                    yield from self._selectors(rule.content or "", sheet)
            elif keyword not in ("", "font-face", "charset", "namespace"):
                self.notes.add(f"@{keyword:.20} is ignored", self.name(sheet))

    def _applies(self, media: str, sheet: Element) -> bool:
        if "(" in media:
            self.notes.add("Styles that depend on the screen are ignored", self.name(sheet))
        queries = {query.strip().removeprefix("only ") for query in media.lower().split(",")}
        return bool(queries & {"", "all", "screen", "not print"})


def tag(element: Element) -> str:
    """An element of another vocabulary keeps its namespace, and so matches none of SVG's."""
    return element.tag.removeprefix(_SVG)


def check_elements(count: int) -> None:
    stop_if_cancelled()
    if count > MAX_ELEMENTS:
        raise InputError(f"With its copies it has over {MAX_ELEMENTS:,} elements. Simplify it.")


@lru_cache(maxsize=1024)
def colour(text: str) -> Colour | None:
    if isinstance(parsed := parse_color(text), str | None):
        return None
    channels = parsed.to("srgb").coordinates if parsed.space in ("srgb", "hsl", "hwb") else (0.5, 0.5, 0.5)
    return (*(round(channel or 0, 3) for channel in channels), parsed.alpha)


def _content(path: Path) -> bytes:
    if not (content := path.read_bytes()).startswith(b"\x1f\x8b"):
        return content
    try:
        with gzip.open(path) as file:
            content = file.read((_MOST_MEGABYTES << 20) + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"It cannot be unpacked: {error}. Save it again.") from None
    if len(content) > _MOST_MEGABYTES << 20:
        raise InputError(f"Unpacked, it is larger than the {_MOST_MEGABYTES} MB that an outline may be.")
    return content


@lru_cache(maxsize=1024)
def _declarations(text: str) -> tuple[tuple[bool, str, str], ...]:
    """Whether each is important, its name and its value."""
    found = (one for one in tinycss2.parse_blocks_contents(text) if one.type == "declaration")
    return tuple(
        (
            one.important,
            one.name if one.name.startswith("--") else one.lower_name,
            tinycss2.serialize(token for token in one.value if token.type != "comment").strip(),
        )
        for one in found
    )


def _is_valid(name: str, value: str) -> bool:
    """A browser passes over a paint that it cannot read."""
    if name not in ("fill", "stroke", "color"):
        return True
    word = value.strip().lower()
    return bool(re.match(r"(url|var)\(|context-|(none|currentcolor|inherit|initial|unset)$", word) or colour(word))


def _substituted(value: str, style: Style) -> str:
    while "var(" in value and len(value) < _LONGEST_VALUE:
        value, count = _VARIABLE.subn(lambda found: f" {style.get(found[1], found[2] or '')} ", value, count=1)
        if not count:
            break
    return value.strip()
