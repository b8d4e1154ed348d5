"""The manual's Markdown: its pages as HTML, its contents, and a search of its sections."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from urllib.parse import urljoin

from markdown_it import MarkdownIt
from markdown_it.token import Token

FOLDER = Path(str(files("simloupe.manual")))
INDEX = FOLDER / "index.md"
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")


@dataclass(frozen=True)
class Section:
    """A heading of a page, with the text up to the next one."""

    page: Path
    page_title: str
    heading: str
    text: str


def anchor(heading: str) -> str:
    """As GitHub names it, so that the same links work there."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _tokens(page: Path) -> list[Token]:
    return _MARKDOWN.parse(page.read_text("utf-8"))


def _plain(token: Token) -> str:
    if token.children is None:
        return token.content
    return "".join(" " if child.type == "softbreak" else child.content for child in token.children)


def html(page: Path) -> str:
    tokens = _tokens(page)
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open" and inline.children:
            inline.children.insert(0, Token("html_inline", "", 0, content=f'<a name="{anchor(_plain(inline))}"></a>'))
        for child in inline.children or []:
            for key in child.attrs.keys() & {"href", "src"}:
                child.attrs[key] = urljoin(page.as_uri(), str(child.attrs[key]))
    body = str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
    # Qt pads only a table's cells, so a block of code is put in one.
    body = body.replace("<table>", '<table class="data" width="99%">')
    body = re.sub("<pre><code[^>]*>", '<table class="code" width="99%"><tr><td class="code"><pre>', body)
    return body.replace("\n</code></pre>", "</pre></td></tr></table>").replace("<p><img", '<p class="picture"><img')


def contents() -> dict[str, dict[str, Path]]:
    """Under each heading of the index, the pages that it links to, by the links' words."""
    groups: dict[str, dict[str, Path]] = {}
    for opening, inline in pairwise(_tokens(INDEX)):
        if opening.type == "heading_open":
            group = groups[_plain(inline)] = {}
        for link, words in pairwise(inline.children or []):
            if link.type == "link_open" and "#" not in (target := str(link.attrs["href"])):
                group[words.content] = FOLDER / target
    return {heading: pages for heading, pages in groups.items() if pages}


def _sections_of(page: Path) -> Iterator[Section]:
    tokens = _tokens(page)
    starts = [at for at, token in enumerate(tokens) if token.type == "heading_open"]
    for start, end in pairwise([*starts, len(tokens)]):
        text = " ".join(" ".join(map(_plain, tokens[start + 2 : end])).split())
        yield Section(page, _plain(tokens[starts[0] + 1]), _plain(tokens[start + 1]), text)


@cache
def sections() -> list[Section]:
    """In the order of the contents."""
    pages = dict.fromkeys(page for group in contents().values() for page in group.values())
    return [section for page in pages for section in _sections_of(page)]


def patterns(typed: str) -> list[re.Pattern[str]]:
    """Each word that was typed must begin one in the text, so that "robin" does not find "probing"."""
    return [re.compile(rf"(?i)(?<![^\W_]){re.escape(word)}") for word in typed.split()]


def search(words: list[re.Pattern[str]]) -> list[Section]:
    """The sections that hold all of the words, led by those whose headings are most nearly the words."""

    def relevance(section: Section) -> tuple[float, int]:
        in_heading = sum(len(found) for word in words for found in word.findall(section.heading))
        return in_heading / len(section.heading), sum(len(word.findall(section.text)) for word in words)

    found = [one for one in sections() if all(word.search(f"{one.heading} {one.text}") for word in words)]
    return sorted(found, key=relevance, reverse=True)
