"""From tokens to statements, and the blocks that hold them. Python never sees the text, so it cannot run as code."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from simloupe.scenes.errors import PlacedError
from simloupe.scenes.expressions.syntax import MAX_NESTING, postfix
from simloupe.scenes.expressions.tokens import Token, tokens_of

MAX_CHARACTERS = 20_000
LOOP = "Write a loop as for i in range(8) { … }."
_CHANGES = ("+=", "-=", "*=", "/=", "|=", "&=")
_PAIRS = {"(": ")", "[": "]"}


class Statement(NamedTuple):
    """A named part, a function, a loop, a break, or the result."""

    kind: str  # part, function, loop, break or result
    first: Token  # the name of a part, of a function or of a loop's counter
    words: tuple[Token, ...] = ()
    arguments: tuple[Token, ...] = ()  # of a function
    body: tuple["Statement", ...] = ()  # of a function or a loop


def statements(text: str) -> tuple[Statement, ...]:
    if len(text) > MAX_CHARACTERS:
        raise PlacedError(f"This is longer than the {MAX_CHARACTERS:,} characters that are allowed.", 1, 1)
    if not (groups := deque(_grouped(tokens_of(text)))):
        raise PlacedError("There is nothing here. Write an expression.", 1, 1)
    found = _block(groups, 0)
    if groups:
        raise groups[0][0].mistake("This bracket closes nothing.")
    return _with_a_result(found)


def _grouped(tokens: list[Token]) -> Iterator[list[Token]]:
    """A statement ends at a semicolon or a brace, or at a line's end unless it plainly goes on."""
    group: list[Token] = []
    opened: list[Token] = []
    broken = False
    for at, token in enumerate(tokens):
        if token.kind == "newline":
            broken = not opened
            continue
        opens_a_loop = token.text == ":" and bool(group) and group[0].text == "for"
        parts = not opened and (token.text in (";", "{", "}") or opens_a_loop)
        if group and (parts or (broken and (_begins_with_if(tokens, at) or not _goes_on(group, token)))):
            yield group
            group = []
        broken = False
        if token.text in _PAIRS:
            opened.append(token)
        elif token.text in _PAIRS.values() and not (opened and _PAIRS[opened.pop().text] == token.text):
            raise token.mistake("This bracket closes nothing.")
        if not parts:
            group.append(token)
        elif token.text != ";":
            yield [token]
    if opened:
        raise opened[-1].mistake("This bracket is never closed.")
    if group:
        yield group


def _begins_with_if(tokens: list[Token], at: int) -> bool:
    """And is a statement, and not the rest of `a if c else b`."""
    line = [token.text for token in takewhile(lambda token: token.kind != "newline", tokens[at : at + 200])]
    return line[0] == "if" and ("break" in line or "{" in line or line[-1] == ":")


def _goes_on(group: list[Token], following: Token) -> bool:
    if group[-1].kind == "sign" and group[-1].text not in _PAIRS.values():
        return True
    if following.text in ("+", "-") and _header(group):  # it might instead be the sign of the result
        return following.column > group[0].column
    return following.kind == "sign" and following.text not in ("(", "[", "not")


def _outline(tokens: list[Token]) -> str:
    """A character for each."""
    return "".join(
        "n" if token.kind == "name" else "~" if token.text in _CHANGES else token.text if len(token.text) == 1 else "?"
        for token in tokens[:40]
    )


def _header(tokens: list[Token]) -> str:
    """The outline of the `name =`, `name.xy +=` or `name(a, b) =` that a statement starts with, if it does."""
    found = re.match(r"n(\.n)?[=~]|n\(n(,n)*\)=", _outline(tokens))
    return found.group() if found else ""


def _block(groups: deque[list[Token]], depth: int, indented_past: int = 0) -> list[Statement]:
    found = []
    while groups and groups[0][0].text != "}" and groups[0][0].column > indented_past:
        found.append(_statement(groups.popleft(), groups, depth))
    return found


def _body(header: list[Token], groups: deque[list[Token]], depth: int) -> list[Statement]:
    """Within braces, or indented after a colon."""
    opening = groups.popleft()[0]
    if depth >= MAX_NESTING // 4:
        raise opening.mistake(f"Loops and functions are nested more than {MAX_NESTING // 4} deep. Simplify them.")
    body = _block(groups, depth + 1, header[0].column if opening.text == ":" else 0)
    if opening.text == "{" and not (groups and groups.popleft()[0].text == "}"):
        raise opening.mistake("This bracket is never closed.")
    if not body:
        raise opening.mistake("There is nothing in here.")
    return body


def _statement(tokens: list[Token], groups: deque[list[Token]], depth: int) -> Statement:
    first, header, following = tokens[0], _header(tokens), groups[0][0].text if groups else ""
    names = tuple(token for token in tokens[: len(header) or None] if token.kind == "name")
    if first.text in ("for", "while") and not header and (len(tokens) > 1 or following == "{"):
        return _loop(tokens, groups, depth)
    if first.text == "if" or (first.text == "break" and not header and _outline(tokens) != "n"):
        return _break(tokens)
    if following == "{" and re.fullmatch(r"n\(n(,n)*\)=?", _outline(tokens)):
        return Statement("function", first, (), names[1:], _with_a_result(_body(tokens, groups, depth)))
    if first.text == "{" or following == "{":
        reason = "Braces hold a loop, or a function such as f(a) = { … }. Shapes are joined as in union(a, b) or a - b."
        raise (first if first.text == "{" else groups[0][0]).mistake(reason)
    if not header:
        returned = first.text == "return" and len(tokens) > 1
        return Statement("result", first, postfix(tokens, int(returned)))
    words, sign = postfix(tokens, len(header)), tokens[len(header) - 1]
    if "(" in header:
        return Statement("function", first, (), names[1:], (Statement("result", first, words),))
    swizzle = [name._replace(kind="swizzle", arity=1) for name in names[1:]]
    if sign.text != "=":
        words = (first, *swizzle, *words, sign._replace(kind="binary", text=sign.text[0], arity=2))
    return Statement("part", first, (first, *words, swizzle[0]._replace(kind="replace", arity=2)) if swizzle else words)


def _loop(tokens: list[Token], groups: deque[list[Token]], depth: int) -> Statement:
    header = _as_range(tokens)
    spelt = [token.text for token in header[:1] + header[2:5]] == ["for", "in", "range", "("] and header[
        1
    ].kind == "name"
    if not (spelt and header[1].kind == "name" and groups and groups[0][0].text in ("{", ":")):
        raise tokens[0].mistake(LOOP)
    *bounds, call = postfix(header, 3)
    if call.text != "range" or call.keywords or not 1 <= call.arity <= 3:
        raise tokens[0].mistake(LOOP)
    body = _body(tokens, groups, depth)
    for statement in body:
        if statement.kind == "result":
            raise statement.first.mistake("A line in a loop must set something, as in row = row | sphere(1).move(i).")
    return Statement("loop", header[1], (*bounds, call._replace(kind="range")), (), tuple(body))


def _as_range(tokens: list[Token]) -> list[Token]:
    """C's `for (i = a; i < b; i++)` is `for i in range(a, b)`."""
    found = re.fullmatch(r"n\(n=([^;]+);n<([^;]+);(n\+\+|\+\+n)\)", _outline(tokens))
    if not found or len({token.text for token in (tokens[2], tokens[found.end(1) + 1], *tokens[-4:-1])} - {"+"}) > 1:
        return tokens
    words = [tokens[1]._replace(kind="name", text=text) for text in ("in", "range")]
    start, end, comma = tokens[slice(*found.span(1))], tokens[slice(*found.span(2))], tokens[1]._replace(text=",")
    return [tokens[0], tokens[2], *words, tokens[1], *start, comma, *end, tokens[-1]]


def _break(tokens: list[Token]) -> Statement:
    """`break if c`, `if (c) break` or `if c: break`."""
    if [token.text for token in tokens[:2]] == ["break", "if"]:
        return Statement("break", tokens[0], postfix(tokens, 2))
    if tokens[0].text == "if" and tokens[-1].text == "break":
        return Statement("break", tokens[0], postfix(tokens[: -2 if tokens[-2].text == ":" else -1], 1))
    raise tokens[0].mistake("Choose a value as in a = b if c else a, and leave a loop as in break if c.")


def _with_a_result(found: list[Statement]) -> tuple[Statement, ...]:
    for statement in found[:-1]:
        if statement.kind == "result":
            raise statement.first.mistake(
                "Only the last line is the result. Name this one, as in part = …, or join it to the next with an "
                "operator."
            )
    if (last := found[-1]).kind in ("function", "loop"):
        does = "defines a function" if last.kind == "function" else "is a loop"
        raise last.first.mistake(f"This {does}. Add a last line that uses it.")
    return tuple(found)
