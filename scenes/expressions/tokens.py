"""From text to tokens, with the spellings of other languages turned into ours."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from simloupe.scenes.errors import PlacedError

_TOKEN = re.compile(
    r"""(?P<skip>[^\S\n]+|[\ufeff\u200b]|(?:\#|//)[^\n]*|/\*[\s\S]*?\*/|\\[^\S\n]*\n)
    |(?P<newline>\n)
    |(?P<number>(?:[0-9]+(?:\.(?![A-Za-z]{2})[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
    |(?P<name>[^\W\d²³][^\W²³]*)
    |(?P<text>["“][^"”\n]*["”]|['‘][^'’\n]*['’])
    |(?P<sign>\*\*|&&|\|\||[-+*/&|<>=!]=|[-+*/%^&|<>=!~?:;,.(){}\[\]−–×·÷≤≥≠²³])""",
    re.VERBOSE,
)
# A colour without quotes stands where a value is needed, and nothing but the end of that value follows it.
_COLOUR = re.compile(r"#(?:[0-9a-fA-F]{3}){1,2}(?=[^\S\n]*(?:[,;:)*]|(?P<last>\n|\Z|#|//)))")
_DIVISOR = re.compile(r"//\s*(?:\(.*\)|[0-9.]+|(?P<name>\w+))\s*(?:$|[-+*/%,;)#])")
_SPELLINGS = {
    **{"^": "**", "&&": "&", "and": "&", "||": "|", "or": "|", "!": "not", "~": "not"},
    **{"−": "-", "–": "-", "×": "*", "·": "*", "÷": "/", "≤": "<=", "≥": ">=", "≠": "!="},
    **{word: word for word in ("not", "if", "else")},
}
_SUPERSCRIPTS = {"²": "2", "³": "3"}
_DECLARATIONS = ("const", "float", "int", "bool", "vec2", "vec3", "vec4", "let", "var", "def", "function")


class Token(NamedTuple):
    """A token. In a statement, it takes the values of the `arity` operands before it and gives one."""

    kind: str  # number, name, text, call, method, swizzle, replace, range, unary, binary, comparison or choice
    text: str
    line: int
    column: int
    arity: int = 0
    keywords: tuple["Token", ...] = ()  # the names of a call's last operands

    def mistake(self, reason: str) -> PlacedError:
        return PlacedError(reason, self.line, self.column)


def tokens_of(text: str) -> list[Token]:
    """A name needs no type, so one that stands before it is dropped."""
    tokens: list[Token] = []
    for token in _scanned(re.sub(r"\r\n?", "\n", text), tokens):
        if token.kind == "name" and tokens and tokens[-1].kind == "name" and tokens[-1].text in _DECLARATIONS:
            token = token._replace(column=tokens.pop().column)
        tokens.append(token)
    return tokens


def _scanned(text: str, earlier: list[Token]) -> Iterator[Token]:
    at, line, line_start = 0, 1, 0
    while at < len(text):
        match, column = _TOKEN.match(text, at), at - line_start + 1
        if match is None:
            reason = (
                "This quote is never closed." if text[at] in "\"'“‘" else f"{text[at]!r} has no meaning. Remove it."
            )
            raise PlacedError(reason, line, column)
        kind, found = str(match.lastgroup), match.group()
        before, colour = earlier[-1].text if earlier else "", _COLOUR.match(text, at)
        if colour and before in (("(", ",", "=", "?", ":") if colour["last"] is None else ("=",)):
            found = colour.group()
            yield Token("text", f'"{found}"', line, column)
        elif found.startswith("//") and _might_divide(found, earlier):
            reason = "This might be a division or a comment. Write floor(a/b) for the one, or # for the other."
            raise PlacedError(reason, line, column)
        elif found in _SUPERSCRIPTS:
            yield from (Token("sign", "**", line, column), Token("number", _SUPERSCRIPTS[found], line, column))
        elif found in _SPELLINGS:
            yield Token("sign", _SPELLINGS[found], line, column)
        elif kind != "skip":
            yield Token(kind, found, line, column)
        at += len(found)
        if "\n" in found:
            line, line_start = line + found.count("\n"), text.rindex("\n", 0, at) + 1


def _might_divide(comment: str, earlier: list[Token]) -> bool:
    """As it would in Python: it follows a value, and begins with another."""
    divisor = _DIVISOR.match(comment)
    if not (divisor and earlier and (earlier[-1].kind in ("number", "name") or earlier[-1].text == ")")):
        return False
    above = {token.text for token in earlier if token.line < earlier[-1].line or token.column > 1}
    return divisor["name"] in (None, "x", "y", "z", "t", "pi", "tau") or divisor["name"] in above
