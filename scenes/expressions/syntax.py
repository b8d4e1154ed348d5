"""From the tokens of one expression to words in postfix order."""

from simloupe.scenes.expressions.tokens import Token

MAX_NESTING = 48
_PREFIXES = ("translate", "rotate", "scale", "mirror", "color")  # as they are in OpenSCAD
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
# Unlike Python's, & and | bind more loosely than comparisons, so that `x > 0 & y > 0` means what it seems to.
_CHOICE, _NOT, _COMPARISON, _SIGN = 1, 4, 5, 8
_BINDING = {"if": _CHOICE, "?": _CHOICE, "|": 2, "&": 3, "+": 6, "-": 6, "*": 7, "/": 7, "%": 7, "**": 9}
_BINDING |= dict.fromkeys(COMPARISONS, _COMPARISON)


def postfix(tokens: list[Token], first: int) -> tuple[Token, ...]:
    """Of the expression that runs from the `first` token to the last."""
    return _Parser(tokens, first).words()


class _Parser:
    """Puts the tokens of one expression in postfix order."""

    def __init__(self, tokens: list[Token], first: int) -> None:
        self._tokens = [*tokens, tokens[-1]._replace(kind="end", text="")]
        self._at = first
        self._depth = 0
        self._words: list[Token] = []

    def words(self) -> tuple[Token, ...]:
        self._expression(0)
        self._expect("")
        return tuple(self._words)

    @property
    def _next(self) -> Token:
        return self._tokens[self._at]

    def _take(self) -> Token:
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
        if token.text == "[":
            raise token.mistake("Name the part of a vector that you want, as in v.x.")
        if token.kind == "name" and self._words[-1].kind == "call" and self._words[-1].text in _PREFIXES:
            name = self._words[-1].text
            raise self._words[-1].mistake(f"{name} follows its shape, as in sphere(1).{name}(…).")
        if text in ("", ")", "]") and (token.kind != "sign" or token.text == "("):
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
        elif token.text == "[":
            self._at -= 1
            self._call(token._replace(kind="call", text="vec"), "[]")
        elif token.kind == "name" and self._next.text == "(":
            self._call(token._replace(kind="call"))
        elif token.kind in ("number", "name", "text"):
            self._words.append(token)
        else:
            raise token.mistake(f"A value is missing {f'before {token.text!r}' if token.text else 'at the end'}.")
        while self._next.text == ".":
            dot, name = self._take(), self._take()
            if name.kind != "name":
                raise dot.mistake("A shape's method or a vector's parts follow a dot, as in .move(1, 0, 0) or .xy.")
            if self._next.text == "(":
                self._call(name._replace(kind="method", arity=1))
            else:
                self._words.append(name._replace(kind="swizzle", arity=1))

    def _call(self, name: Token, brackets: str = "()") -> None:
        self._expect(brackets[0])
        count, keywords = 0, []
        while self._next.text != brackets[1]:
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
        self._expect(brackets[1])
        self._words.append(name._replace(arity=name.arity + count, keywords=tuple(keywords)))
