"""From text to statements in postfix order. Python never sees the text, so it cannot run as code."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from simloupe.scenes.errors import PlacedError

MAX_CHARACTERS = 20_000
MAX_NESTING = 48

_TOKEN = re.compile(
    r"""(?P<skip>[^\S\n]+|[\ufeff\u200b]|\#[^\n]*|\\[^\S\n]*\n)
    |(?P<newline>\n)
    |(?P<number>(?:[0-9]+(?:\.(?![A-Za-z]{2})[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>[^\W\d²³][^\W²³]*)
    |(?P<text>["“][^"”\n]*["”]|['‘][^'’\n]*['’])
    |(?P<sign>\*\*|&&|\|\||[<>=!]=|[-+*/%^&|<>=!~?:;,.()−–×·÷≤≥≠²³])""",
    re.VERBOSE,
)
_SPELLINGS = {
    **{"^": "**", "&&": "&", "and": "&", "||": "|", "or": "|", "!": "not", "~": "not"},
    **{"−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!="},
    **{word: word for word in ("not", "if", "else")},
}
_SUPERSCRIPTS = {"²": "2", "³": "3"}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
# Unlike Python's, & and | bind more loosely than comparisons, so that `x > 0 & y > 0` means what it seems to.
_CHOICE, _NOT, _COMPARISON, _SIGN = 1, 4, 5, 8
_BINDING = {"if": _CHOICE, "?": _CHOICE, "|": 2, "&": 3, "+": 6, "-": 6, "*": 7, "/": 7, "%": 7, "**": 9}
_BINDING |= dict.fromkeys(COMPARISONS, _COMPARISON)


class Word(NamedTuple):
    """A token. In a statement, it takes the values of the `arity` operands before it and gives one."""

    kind: str  # number, name, text, call, method, unary, binary, comparison or choice
    text: str
    line: int
    column: int
    arity: int = 0
    keywords: tuple["Word", ...] = ()  # the names of a call's last operands

    def mistake(self, reason: str) -> PlacedError:
        return PlacedError(reason, self.line, self.column)


class Statement(NamedTuple):
    name: Word | None  # the last statement, which is the result, may have none
    arguments: tuple[Word, ...]  # of a part that is defined as a function
    words: tuple[Word, ...]


def statements(text: str) -> tuple[Statement, ...]:
    if len(text) > MAX_CHARACTERS:
        raise PlacedError(f"This is longer than the {MAX_CHARACTERS:,} characters that are allowed.", 1, 1)
    groups = list(_grouped(list(_tokens(re.sub(r"\r\n?", "\n", text)))))
    if not groups:
        raise PlacedError("There is nothing here. Write an expression.", 1, 1)
    found = tuple(_Parser(group).statement() for group in groups)
    for group, statement in zip(groups, found[:-1], strict=False):
        if statement.name is None:
            raise group[0].mistake(
                "Only the last line is the result. Name this one, as in part = …, or join it to the next with an "
                "operator."
            )
    return found


def _tokens(text: str) -> Iterator[Word]:
    at, line, line_start = 0, 1, 0
    while at < len(text):
        match, column = _TOKEN.match(text, at), at - line_start + 1
        if match is None:
            hint = "Use round brackets." if text[at] in "[]{}" else "Remove it."
            reason = "This quote is never closed." if text[at] in "\"'“‘" else f"{text[at]!r} has no meaning. {hint}"
            raise PlacedError(reason, line, column)
        kind, found, at = str(match.lastgroup), match.group(), match.end()
        if found in _SUPERSCRIPTS:
            yield from (Word("sign", "**", line, column), Word("number", _SUPERSCRIPTS[found], line, column))
        elif found in _SPELLINGS:
            yield Word("sign", _SPELLINGS[found], line, column)
        elif kind != "skip":
            yield Word(kind, found, line, column)
        if found.endswith("\n"):
            line, line_start = line + 1, at


def _grouped(tokens: list[Word]) -> Iterator[list[Word]]:
    """A statement ends at a semicolon, or at a line's end unless it plainly goes on."""
    group: list[Word] = []
    opened: list[Word] = []
    broken = False
    for token in tokens:
        if token.kind == "newline":
            broken = not opened
            continue
        if group and not opened and (token.text == ";" or (broken and not _goes_on(group, token))):
            yield group
            group = []
        broken = False
        if token.text == "(":
            opened.append(token)
        elif token.text == ")":
            if not opened:
                raise token.mistake("This bracket closes nothing.")
            opened.pop()
        if token.text != ";" or opened:
            group.append(token)
    if opened:
        raise opened[-1].mistake("This bracket is never closed.")
    if group:
        yield group


def _goes_on(group: list[Word], following: Word) -> bool:
    if group[-1].kind == "sign" and group[-1].text != ")":
        return True
    if following.text in ("+", "-") and _header_length(group):  # it might instead be the sign of the result
        return following.column > group[0].column
    return following.kind == "sign" and following.text not in ("(", "not")


def _header_length(tokens: list[Word]) -> int:
    """How many tokens make the `name =` or `name(a, b) =` that a statement starts with, if it does."""
    outline = "".join(
        "n" if token.kind == "name" else token.text[-1] if len(token.text) == 1 else "?" for token in tokens[:40]
    )
    header = re.match(r"n(\(n(,n)*\))?=", outline)
    return header.end() if header else 0


class _Parser:
    def __init__(self, tokens: list[Word]) -> None:
        self._tokens = [*tokens, tokens[-1]._replace(kind="end", text="")]
        self._at = _header_length(tokens)
        self._depth = 0
        self._words: list[Word] = []

    def statement(self) -> Statement:
        names = [token for token in self._tokens[: self._at] if token.kind == "name"]
        self._expression(0)
        self._expect("")
        return Statement(names[0] if names else None, tuple(names[1:]), tuple(self._words))

    @property
    def _next(self) -> Word:
        return self._tokens[self._at]

    def _take(self) -> Word:
        self._at += 1
        return self._tokens[self._at - 1]

    def _expect(self, text: str) -> None:
        token = self._take()
        if token.text == text:
            return
        if token.text == "=":
            raise token.mistake("Write == to compare. A part's name goes at the start of a line.")
        if token.text == "," and not text:
            raise token.mistake(
                "A comma only separates a function's arguments. Write decimals with a point, as in 0.5."
            )
        if text in ("", ")") and (token.kind != "sign" or token.text == "("):
            raise token.mistake(f"An operator, such as *, {'or a comma ' * bool(text)}is missing before {token.text}.")
        raise token.mistake(f"{text!r} is needed here." if text else f"{token.text!r} does not belong here.")

    def _expression(self, floor: int) -> None:
        """Reads as far as operators bind more tightly than `floor`."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise self._next.mistake(f"This is nested more than {MAX_NESTING} deep. Name some parts.")
        self._operand()
        while (binding := _BINDING.get(self._next.text, 0)) > floor:
            operator = self._take()
            if binding == _CHOICE:
                self._expression(0 if operator.text == "?" else _CHOICE)
                self._expect(":" if operator.text == "?" else "else")
                self._expression(0)
                self._words.append(operator._replace(kind="choice", arity=3))
            elif binding == _COMPARISON:
                chain = [operator.text]
                self._expression(binding)
                while self._next.text in COMPARISONS:
                    chain.append(self._take().text)
                    self._expression(binding)
                self._words.append(operator._replace(kind="comparison", text=" ".join(chain), arity=len(chain) + 1))
            else:
                self._expression(_SIGN if operator.text == "**" else binding)
                self._words.append(operator._replace(kind="binary", arity=2))
        self._depth -= 1

    def _operand(self) -> None:
        token = self._take()
        if token.text in ("-", "+", "not"):
            self._expression(_NOT if token.text == "not" else _SIGN)
            self._words.append(token._replace(kind="unary", arity=1))
            return
        if token.text == "(":
            self._expression(0)
            self._expect(")")
        elif token.kind == "name" and self._next.text == "(":
            self._call(token._replace(kind="call"))
        elif token.kind in ("number", "name", "text"):
            self._words.append(token)
        else:
            raise token.mistake(f"A value is missing {f'before {token.text!r}' if token.text else 'at the end'}.")
        while self._next.text == ".":
            dot, name = self._take(), self._take()
            if name.kind != "name" or self._next.text != "(":
                raise dot.mistake("Only a shape's method follows a dot, as in .move(1, 0, 0).")
            self._call(name._replace(kind="method", arity=1))

    def _call(self, name: Word) -> None:
        self._expect("(")
        count, keywords = 0, []
        while self._next.text != ")":
            if self._next.kind == "name" and self._tokens[self._at + 1].text == "=":
                keywords.append(self._take())
                self._take()
            elif keywords:
                raise self._next.mistake("Arguments with names come last.")
            self._expression(0)
            count += 1
            if self._next.text != ",":
                break
            self._take()
        self._expect(")")
        self._words.append(name._replace(arity=name.arity + count, keywords=tuple(keywords)))
