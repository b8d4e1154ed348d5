"""What expressions mean, and how mistakes are reported."""

import math
import random
from decimal import Decimal

import numpy as np
import pytest
from pydantic import TypeAdapter

from simloupe.scenes.errors import PlacedError
from simloupe.scenes.expressions import Text, formula

X, Y = 0.3, -1.7
MEANINGS = {
    "sin(3*x) + (y > 0)": math.sin(0.9),
    "1 + 2*3 - 4/8 - 1": 5.5,
    "-y**2 + 2**-1": -(Y**2) + 0.5,
    "2*y^3 + 2^3^2": 2 * Y**3 + 512,
    "x² − 2·π×y³": X**2 - 2 * math.pi * Y**3,
    "y % 1 + mod(7, -2)": Y % 1 - 1,
    "x > 0 & y < 0": 1,
    "x < 0 | y > 0 && true": 0,
    "not x > 1 and (y or false)": 1,
    "(0 < x < 1) + 2*(0 < y < 1) + 4*(x == 0.3) + 8*(x != 0.3) + 16*(y >= y) + 32*(x ≤ y)": 21,
    "1 if y > 0 else 2 if x > 0 else 3": 2,
    "(y < 0 ? 5 : 6) + where(0, 1, 2)": 7,
    "tan(y) + asin(x) + acos(x)*2 + atan(y)": math.tan(Y) + math.asin(X) + 2 * math.acos(X) + math.atan(Y),
    "atan2(y, -x) + atan2(0, -1) + atan2(0, 0)": math.atan2(Y, -X) + math.pi,
    "sinh(y) + cosh(x)*2 + tanh(y)": math.sinh(Y) + 2 * math.cosh(X) + math.tanh(Y),
    "exp(y) + log(x) + log2(8) + log10(x) + ln(e)": math.exp(Y) + math.log(X) + 4 + math.log10(X),
    "sqrt(x) + pow(x, y) + hypot(x, y, 2)": math.sqrt(X) + X**Y + math.hypot(X, Y, 2),
    "min(x, y, 0) + 2*max(x, y) + 4*abs(y)": Y + 2 * X - 4 * Y,
    "floor(y) + 10*ceil(y) + 100*round(y) + fract(y) + sign(y) + sign(0)": -212.7,
    "clamp(y, -1, 1) + mix(2, 4, x) + step(0, x) + smoothstep(0, 1, x)": 2.6 + 0.216,
    "radians(180) + degrees(tau) + .5e1 + 2.": math.pi + 367,
    "\ufeffr = hypot(x, y)  # radius\r\n\r\n\tr\u00a0* 2\r\n": 2 * math.hypot(X, Y),
    "a = 2; f(u, v) = a*u + v; a = 10; f(a, x)": 20.3,
    "a = 1\n  - x\n-a": X - 1,
    "a = x +\n1\nb = (a\n+ 1)\nb\n- 1\n* 2": X,
    "u = x + 1": 1.3,
    "a = 1\n  if x > 1 else 2\na": 2,
    "v = vec3(p.yx, 2); dot(v, [1, 10, 100]) + v.b": Y + 10 * X + 202,
    "c = cross(vec3(x, y, 1), vec3(2, 3, 5)); c.x + 10*c.y + 100*c.z": 5 * Y - 3 + 10 * (2 - 5 * X) + 300 * X - 200 * Y,
    "length(2*p - 1) + distance(p, vec2(1))": math.hypot(2 * X - 1, 2 * Y - 1) + math.hypot(X - 1, Y - 1),
    "normalize(p).y + reflect(p, [0, 1]).y": Y / math.hypot(X, Y) - Y,
    "mix(p, abs(p), 0.75).y + max(p) + min(p, 0).x + (p > 0 ? 1 : 2).y": -Y / 2 + X + 2,
    "v = vec3(1, 2, 3); v.zx = p; v.y *= 5; v -= 1; v.x + v.y + 100*v.z": Y + 8 + 100 * (X - 1),
    "p.rotate(90).x + vec3(p, 0).rotate(y=90).z": -Y - X,
    "c = #ff8000\nc.g + mix(#000, #fff, x).b + hsv(1/3, 0.5, 0.8).r": 128 / 255 + X + 0.4,
    "smin(x, x, 1) + smax(x, y, 1)": 2 * X - 0.25,
    "s = 0\nfor i in range(4) { s += i*x }\ns": 6 * X,
    "s = 0\nfor i in range(5, 0, -2):\n  for j in range(i):\n    s += 1\n  s *= 2\ns": 54,
    "float s = x; // the start\nfor (int i = 1; i < 4; i++)\n{\n  s *= 2.; /* twice\n */ }\nreturn s;": 8 * X,
    "s = x; n = 0\nfor i in range(20) {\n s *= 2\n break if s > 4\n n += 1 }\ns + n": 16 * X + 3,
    "s = x\nfor i in range(20) { if (s > 4) break; s *= 2 }\ns": 16 * X,
    "float f(vec2 q) {\n z = q*q\n return z.x + z.y\n}\nf(p)": X * X + Y * Y,
}
MISTAKES = [
    ("", 1, 1, "nothing"),
    ("a = 1\nb = sinn(a)\nb", 2, 5, "Did you mean 'sin'"),
    ("x + z", 1, 5, "variables here are x, y"),
    ("2*PI", 1, 3, "Did you mean 'pi'"),
    ("2x", 1, 2, "operator"),
    ("x(1 + y)", 1, 1, "To multiply"),
    ("0,5*x", 1, 2, "decimals with a point"),
    ("sin(x", 1, 4, "never closed"),
    ("x)", 1, 2, "closes nothing"),
    ("x +", 1, 3, "missing"),
    ("x = 0", 1, 1, "=="),
    ("(y = 0)", 1, 4, "=="),
    ("atan2(x)", 1, 1, "atan2(y, x)"),
    ("sin + 1", 1, 1, "is a function"),
    ("x + 1/0", 1, 6, "inf"),
    ("x*1e39", 1, 3, "within"),
    ("x\ny", 1, 1, "last line"),
    ("1 if x", 1, 6, "else"),
    ("f(a) = f(a)\nf(1)", 1, 8, "no function"),
    ("__import__('os').system('true')", 1, 1, "no function"),
    ("x.__class__", 1, 3, "no parts"),
    ("p[0]", 1, 2, "v.x"),
    ("p.xz", 1, 3, "parts are x, y"),
    ("p + vec3(1)", 1, 3, "different sizes"),
    ("p", 1, 1, "a vector, and a number"),
    ("dot(x, y)", 1, 1, "vec2(x, y)"),
    ("7 // 2", 1, 3, "floor(a/b)"),
    ("lerp(x, y, 0.5)", 1, 1, "Write mix"),
    ("for (i = [0:5]) { a = i }\na", 1, 1, "for i in range(8)"),
    ("while x < 1 { a = 1 }\na", 1, 1, "Write a loop"),
    ("for i in range(x) { a = i }\n1", 1, 10, "number or a slider"),
    ("for i in range(2) { a = i\n", 1, 19, "bracket is never"),
    ("for i in range(2) { i }\n1", 1, 21, "must set"),
    ("for i in range(500) { for j in range(500) { a = 1 } }\na", 1, 49, "loops written out"),
    ("if x > 0 { a = 1 }\na", 1, 1, "b if c else a"),
    ("'x'", 1, 1, "a number is needed"),
    ("(" * 5000 + "x" + ")" * 5000, 1, 49, "nested"),
    ("-" * 5000 + "x", 1, 49, "nested"),
    ("x" + "+x" * 5000, 1, 10000, "steps"),
    ("x" * 20001, 1, 1, "longer"),
]


@pytest.mark.parametrize("portable", [False, True])
def test_expressions_mean_what_they_say(portable):
    got = {text: float(formula(text)(X, Y, portable=portable)) for text in MEANINGS}
    assert got == pytest.approx(MEANINGS, rel=1e-13)


@pytest.mark.parametrize(("text", "line", "column", "hint"), MISTAKES, ids=[hint for *_, hint in MISTAKES])
def test_a_mistake_is_pointed_at(text, line, column, hint):
    with pytest.raises(PlacedError) as caught:
        formula(text)
    assert (caught.value.line, caught.value.column) == (line, column)
    assert hint in caught.value.reason


def test_functions_that_multiply_their_own_size_are_refused():
    with pytest.raises(PlacedError, match="terms"):
        formula("f(a) = a + a\n" + "f(a) = f(f(a))\n" * 40 + "f(x)")


def test_numbers_are_no_part_of_the_structure():
    assert formula("2*x**2 + 2").steps == formula("-pi/3*x**0.5 + 0").steps
    assert (formula("2**3 + 10**2").constant, formula("0*x").constant) == (108, None)


def test_portable_functions_agree_with_the_library():
    x, y = np.random.default_rng(1).normal(size=(2, 4000)) * np.logspace(-6, 2, 4000)
    x[:4] = 0, np.inf, np.nan, 1
    for text in ("sin(x)", "cos(x)", "exp(x)", "log(x)", "tanh(x)", "x**y", "x**round(y)", "atan2(y, x)"):
        np.testing.assert_allclose(formula(text)(x, y, portable=True), formula(text)(x, y), 1e-12, err_msg=text)


def test_noise_is_smooth_and_even_and_meets_the_hash_at_each_corner():
    x, y = np.random.default_rng(2).uniform(-300, 300, (2, 20_000))
    hashes, noise = formula("hash(p)")(x, y), formula("noise(p)")
    assert np.histogram(hashes, 10, (0, 1))[0] == pytest.approx(2000, rel=0.08)
    for other in ("hash(x + 1, y)", "hash(x, y + 1)", "hash(y, x)", "hash(-x, -y)", "hash(x, y, 1)"):
        assert abs(np.corrcoef(hashes, formula(other)(x, y))[0, 1]) < 0.03
    assert noise(np.floor(x), np.floor(y)) == pytest.approx(2 * hashes - 1)
    assert 2.5 < np.abs(noise(x + 1e-6, y) - noise(x, y)).max() / 1e-6 <= 3
    assert np.abs(formula("fbm(p, 4)")(x, y)).max() < 1
    assert formula("fbm(p, 1) - noise(x, y, 0)")(x, y) == pytest.approx(0)


def test_a_parameter_takes_a_number_or_a_switch():
    texts = [TypeAdapter(Text).validate_python(one) for one in (3, Decimal("-1E-7"), 0.5, True, False)]
    assert [formula(text).constant for text in texts] == [3, -1e-7, 0.5, 1, 0]


def test_garbage_is_either_a_formula_or_a_placed_mistake():
    pieces = [*"xy()(),.+-*/^%<>=&|!?:;#'\"\n 012²é\\\0", "sin(", "f(a)=", "f(", "a=", "a", " if ", " else ", "e9"]
    pieces += [*"{}[]p", "p.x", "for i in range(2)", "for ", "break", "+=", "//", "#fff", "return ", "vec2 "]
    chance, understood = random.Random(8), 0
    for _ in range(30_000):
        text = "".join(chance.choices(pieces, k=chance.randrange(1, 9)))
        try:
            understood += formula(text)(X, Y).shape == ()
        except PlacedError as error:
            assert 1 <= error.line <= text.count("\n") + 1 and 1 <= error.column <= len(text) + 1, text
    assert understood > 200
