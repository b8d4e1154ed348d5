"""The words of the shape language, for the editor's completion and reference. They come from the reader's tables."""

from functools import cache
from inspect import signature

from simloupe.scenes.expressions.reader import Reader, usage
from simloupe.scenes.raymarch.language.reader import ALL_FUNCTIONS, ALL_METHODS
from simloupe.scenes.settings.declared import Term

_SYNTAX = {
    "a | b,  a & b,  a - b": "Union, intersection and difference",
    "name = …": "A named part. The last line is the result",
    "name(k) = …": "A function of your own",
    "t": "The time, in seconds",
    "x, y, z,  p": "The place, in a formula; p is all three",
    "[1, 2, 3],  v.xz": "A vector, and some of its parts",
    "for i in range(8) { … }": "A loop. Leave it early with break if …",
    "name(k) { … }": "A function of several lines",
    "# …,  // …": "A comment",
}
_MEANINGS = {
    "sphere": "A ball about the origin",
    "box": "Its sides are full lengths",
    "rounded_box": "A box with rounded edges",
    "torus": "A ring about y",
    "cylinder": "Upright",
    "capsule": "Upright, with round ends",
    "cone": "Upright; top is the upper radius",
    "plane": "All that is below this height",
    "gyroid": "An endless sheet",
    "menger": "The sponge",
    "mandelbulb": "The fractal",
    "grid": "The scene's .npy file of distances",
    "mesh": "The scene's STL, OBJ or PLY file",
    "polygon": "A flat profile, from x0, y0, x1, y1, …",
    "text": "A flat profile of letters",
    "outline": "A flat profile, from the scene's SVG file",
    "union": "Joins shapes, blended over a width",
    "intersection": "Keeps what shapes share",
    "difference": "Cuts the later shapes from the first",
    "slider": "A number with a control in the window",
    "field": "The solid where a formula is negative",
    "move": "Moves it",
    "translate": "The same as move",
    "mirror": "Adds its image in a plane that faces this way",
    "bend": "Curls x towards y, for each unit of length",
    "hash": "From 0 to 1, the same throughout each unit cell",
    "noise": "Smooth, from −1 to 1",
    "fbm": "Noise with finer and finer detail",
    "hsv": "A colour, from a hue that goes round once in 1",
    "smin": "A minimum, blended over a width",
    "rotate": "Turns it, in degrees",
    "scale": "By one factor, or one for each axis",
    "twist": "About y, for each unit of height",
    "repeat": "Endlessly, with these periods",
    "copies": "A row, with this spacing",
    "ring": "Copies about y",
    "shell": "Keeps a wall at its surface",
    "displace": "Adds a formula to its distance",
    "colour": "#ff8800, or red, green and blue from 0 to 1",
    "material": "Gloss, metal and glow",
    "glass": "Clear, with this index of refraction",
    "extrude": "Makes a profile solid, along z",
    "revolve": "Spins a profile about y",
}
_MEANINGS["color"] = _MEANINGS["colour"]


@cache
def glossary() -> tuple[Term, ...]:
    terms = [Term("", written, meaning, "Syntax") for written, meaning in _SYNTAX.items()]
    for is_method, table in ((False, ALL_FUNCTIONS), (True, ALL_METHODS)):
        for name, function in table.items():
            written = "." * is_method + usage(name, signature(function), is_method)
            group = "Methods" if is_method else "Numbers" if name in Reader.functions else "Shapes"
            terms.append(Term(name, written, _MEANINGS.get(name, ""), group, is_method))
    order = ("Shapes", "Methods", "Syntax", "Numbers")
    return tuple(sorted(terms, key=lambda term: order.index(term.group)))
