"""An SVG's domain is what a browser draws. resvg, which shares nothing with our reader, stands for the browser."""

import gzip
import io
import random
import re

import numpy as np
import pytest
import resvg_py
import shapely
from PIL import Image
from scipy import ndimage

from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.geometry.loops import enclosed_grid, segments_of

PIXELS = 400
PLATE, BORE = '<circle cx="50" cy="50" r="40"/>', '<circle cx="50" cy="50" r="10" fill="white"/>'
SPOT = 'x="72" y="45" width="8" height="10"'  # within the washer
PEN = 'fill="none" stroke="black"'


def svg(body, root='viewBox="0 0 100 100"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" {root}>{body}</svg>'


def opened(folder, text, **settings):
    (folder / "a.svg").write_text(text)
    return open_scene(folder / "a.svg", settings)


def loops(scene):
    return scene.parameters.boundary.outline.loops


def boxes(scene):
    return np.array([[*loop.min(axis=0), *loop.max(axis=0)] for loop in loops(scene)]).round(2).tolist()


class Sketcher:
    """A shape in each cell of a grid, so that none lies within another, though they overlap."""

    def __init__(self, seed):
        self.chance, self.rules, self.definitions, self.count = random.Random(seed), [], [], 0

    def number(self, low, high):
        return round(self.chance.uniform(low, high), 2)

    def points(self, count):
        return " ".join(f"{self.number(-14, 14)},{self.number(-14, 14)}" for _ in range(count))

    def shape(self, more=""):
        size, points, flag = lambda: self.number(6, 14), self.points, lambda: self.chance.randint(0, 1)
        arc = f"A{size()} {size()} {self.number(0, 90)} {flag()}{flag()} {points(1)}"
        return self.chance.choice(
            [
                f'<circle r="{size() / 4}mm" {more}/>',
                f'<circle r="{size() / 16}em" {more}/>',
                f'<ellipse rx="{size()}" ry="{size()}pt" cx="{self.number(-3, 3)}%" {more}/>',
                f'<rect x="-9" y="-8" width="{size() * 2}" height="{size() * 2}%" ry="{size() * flag()}" {more}/>',
                f'<polygon points="{points(6)}" {more}/>',
                f'<polyline points="{points(4)}" {more}/>',
                f'<path d="M{points(1)}C{points(3)}S{points(2)}Q{points(2)}T{points(1)}" {more}/>',
                f'<path d="M{points(2)}{arc}zm3-3h{size()}v{size()}l-9-1" {more}/>',
                f'<path d="M-12-12H12V12H-12zM-5-5{self.chance.choice(["H5V5H-5", "V5H5V-5"])}z" {more}/>',
            ]
        )

    def transform(self):
        number = self.number
        kinds = [f"rotate({number(0, 360)} 1 2)", f"skewX({number(-25, 25)})", f"scale({number(0.8, 1.1)},-1)"]
        kinds += [f"translate({number(-3, 3)})", f"matrix(.9 {number(-0.3, 0.3)} 0 1 1 -1)", f"skewY({number(0, 20)})"]
        origin = f' transform-origin="{number(-2, 2)} {number(-2, 2)}%"' * self.chance.randint(0, 1)
        return f'transform="{" ".join(self.chance.sample(kinds, 2))}"{origin}'

    def named(self, definition):
        self.count += 1
        self.definitions.append(definition.replace("ID", f'id="n{self.count}"', 1))
        return f"#n{self.count}"

    def styled(self, inner):
        """Several rules that disagree, of which the cascade picks one."""
        self.count += 1
        key, *values = self.chance.choice(
            [
                ("display", "none", "inline"),
                ("visibility", "hidden", "visible"),
                ("fill", "none", "black", "transparent", "#0000"),
                ("opacity", "0", "1"),
                ("fill-opacity", "0", "1"),
                ("fill-rule", "evenodd", "nonzero"),
            ]
        )
        pick, name = lambda: self.chance.choice(values), f"c{self.count}"
        for selector in self.chance.sample(
            [f".{name}", f"#{name}", f"g.{name}", f"g > .{name}", f"[class~={name}]"], 2
        ):
            self.rules.append(f"{selector} {{ /* so */ {key}: {pick()} }}")
        own = self.chance.choice([f'{key}="{pick()}"', f'style="{key}:{pick()}"'])
        return f'<g><g id="{name}" class="x {name}" {own}>{inner}</g></g>'

    def wrapped(self, inner):
        pick = self.chance.choice
        aspect = pick(["none", "xMidYMid", "xMinYMax meet", "xMaxYMin slice"])
        view = f'viewBox="-14 -12 {self.number(24, 32)} 26" preserveAspectRatio="{aspect}"'
        port = f'x="-13" y="-11" width="{self.number(20, 28)}" height="24"'
        absolute = re.sub(r'(?<!font-size=)("[^"]*)%"', r'\1"', inner)  # resvg measures them by a symbol's <use>
        stencil = lambda: self.shape(f'clip-rule="{pick(["evenodd", "nonzero"])}" fill="none"')  # noqa: E731
        relative = '<clipPath ID clipPathUnits="objectBoundingBox"><path d="M.5 0L1 .6 0 .9z"/></clipPath>'
        mask = '<mask ID maskUnits="userSpaceOnUse" x="-99" y="-99" width="200" height="200">{}{}</mask>'
        return pick(
            [
                lambda: f"<g {self.transform()}>{inner}</g>",
                lambda: f'<a font-size="{self.number(80, 120)}%">{inner}</a>',
                lambda: f'<svg {port} {view} overflow="{pick(["visible", "hidden"])}">{inner}</svg>',
                lambda: f'<use xlink:href="{self.named(f"<g ID>{inner}</g>")}" x="1" y="-2" {self.transform()}/>',
                lambda: f'<use href="{self.named(f"<symbol ID {view}>{absolute}</symbol>")}" {port}/>',
                lambda: f'<switch><g systemLanguage="fr">{PLATE}</g><g>{inner}</g>{PLATE}</switch>',
                lambda: (
                    f'<g clip-path="url({self.named(f"<clipPath ID>{stencil()}{stencil()}</clipPath>")})">{inner}</g>'
                ),
                lambda: f'<g clip-path="url({self.named(relative)})">{inner}</g>',
                lambda: '<g mask="url({})">{}</g>'.format(
                    self.named(mask.format(self.shape('fill="#fff"'), '<circle r="3"/>')), inner
                ),
                lambda: inner + self.shape('fill="white" transform="translate(4 3) scale(.5)"'),
                lambda: self.styled(inner),
                lambda: self.styled(inner),
            ]
        )()

    def drawing(self):
        cells = []
        for x, y in ((38, 38), (62, 38), (38, 62), (62, 62)):
            inner = self.shape()
            for _ in range(self.chance.randint(0, 3)):
                inner = self.wrapped(inner)
            cells.append(f'<g transform="translate({x} {y})">{inner}</g>')
        parts = [f"<style>{' '.join(self.rules)}</style>", f"<defs>{''.join(self.definitions)}</defs>"]
        parts.append(f'<g fill-rule="nonzero"><path d="M1 1h3v3z"/>{"".join(cells)}</g>')
        self.chance.shuffle(parts)
        return svg("".join(parts))


def rendered(text):
    png = resvg_py.svg_to_bytes(text, background="white", width=PIXELS, dpi=96, skip_system_fonts=True)
    return np.array(Image.open(io.BytesIO(png)).convert("L"))


def misdrawn(scene, text):
    """Pixels that are clear of any edge in resvg's picture, and on the wrong side of ours. It loses hairlines."""
    centres, grey = (np.arange(PIXELS) + 0.5) * 100 / PIXELS, rendered(text)
    inside = enclosed_grid(*segments_of(loops(scene))[:2], centres, centres)
    ink, paper = (ndimage.binary_erosion(mask) for mask in (grey == 0, grey == 255))
    return int(((ink & ~inside) | (paper & ndimage.binary_opening(inside, np.ones((2, 2))))).sum())


def test_generated_drawings_are_what_resvg_draws(tmp_path):
    compared = 0
    for seed in range(60):
        scene = opened(tmp_path, text := Sketcher(seed).drawing())
        if not any("is a hole" in note for note in scene.notes):
            assert not misdrawn(scene, text), (seed, text)
            compared += 1
    assert compared > 50
    assert misdrawn(scene, text.replace("translate(62 62)", "translate(63 62)").replace("h3v3z", "h4v3z"))


@pytest.mark.parametrize(
    "body",
    [
        *(
            f'{PLATE}{BORE}<rect fill="red" {SPOT} {hiding}/>'.replace('fill="red" ', "", "fill=" in hiding)
            for hiding in [
                'opacity="0"',
                'style="OPACITY: 0%"',
                'fill-opacity="0.0"',
                'visibility="collapse"',
                'style="display: none !important; display: inline"',
                'fill="rgba(9, 9, 9, 0)"',
                'fill="currentColor" color="transparent"',
                'fill="none" stroke="red" stroke-width="0"',
                'fill="none" stroke="red" stroke-opacity="0"',
                'style="--ink: none; fill: var(--ink, red)"',
                'transform="scale(0)"',
                'requiredExtensions="x"',
                'xmlns="urn:other"',
            ]
        ),
        f'{PLATE}{BORE}<rect class="h" {SPOT} style="display:inline"/><style>.h{{display:none!important}}</style>',
        f"{PLATE}{BORE}<rect {SPOT}/><style><![CDATA[@media screen {{circle + rect {{fill: none}}}}]]></style>",
        f"<style>@media print {{circle {{display: none}}}} circle:hover, ::after {{opacity: 0}}</style>{PLATE}{BORE}",
        f'<linearGradient id="g"><stop stop-opacity="0"/></linearGradient>{PLATE}{BORE}<rect {SPOT} fill="url(#g)"/>',
        f"{PLATE}{BORE}<flowRoot><flowRegion><rect {SPOT}/></flowRegion></flowRoot><pattern><rect {SPOT}/></pattern>",
        f'<g visibility="hidden"><rect {SPOT}/><g visibility="visible">{PLATE}{BORE}</g></g>',
        f'<switch><foreignObject requiredExtensions="ai"/><g>{PLATE}{BORE}</g><rect {SPOT}/></switch>',
        f'<rect width="100%" height="100%" fill="#fff"/>{PLATE}{BORE}<circle cx="300" r="9"/>',
        f'<rect {SPOT} fill="red"/>{PLATE}{BORE}',
        f'{PLATE}{BORE}<path {PEN} d="M0 50H100M50 0V100M1 1l4 1-4 1"/>',
        f'{PLATE}{BORE}<circle cx="50" cy="50" r="10" {PEN}/><circle cx="50" cy="50" r="40" {PEN}/>',
        f'<g {PEN}>{PLATE}<path d="M40 50a10 10 0 0 1 20 0"/><path d="M40 50a10 10 0 0 0 20 0"/></g>',
        f'{PLATE}<circle cx="50" cy="50" r="10"/>',
        f'{PLATE}<circle cx="50" cy="50" r="5" transform="scale(2)" transform-origin="50 50"/>',
        f'{PLATE}<circle cx="50" cy="50" r="5" style="scale: 200%; transform-origin: center"/>',
        f'{PLATE}<circle cx="45" cy="55" r="5" style="transform: scale(2); transform-box: fill-box; '
        'transform-origin: bottom left"/>',
        f'{PLATE}<circle cx="40.4" cy="2" r="10" transform="scale(9)" style="transform: translate(2.54mm, 3rem)"/>',
        f'{PLATE}<circle cx="50" cy="-50" style="r: 10px; transform: rotate(.25turn)"/>',
        f'{PLATE}<g font-size="10"><circle cx="50%" cy="10em" r="2em" font-size=".5em"/></g>',
    ],
)
def test_every_way_of_drawing_a_washer_gives_the_washer(tmp_path, body):
    scene = opened(tmp_path, svg(body, 'width="1em" height="40mm" viewBox="0 0 100 100"'))
    assert boxes(scene) == [[10, 10, 90, 90], [40, 40, 60, 60]]
    assert [shapely.Polygon(loop).area for loop in loops(scene)] == pytest.approx([1600 * np.pi, 100 * np.pi], 2e-4)


@pytest.mark.parametrize(
    "body",
    [
        '<svg x="10" y="10" width="80" height="80" viewBox="0 0 80 80"><rect width="80" height="80"/></svg>',
        '<svg x="10" y="10" width="80%" height="80%"><rect width="150%" height="100%"/></svg>',
        '<path d="M10 10H90V90H10"/>',
        '<path d="M10 10H90V90H10z" stroke="red" stroke-width="0.35 px" font-size="2vw" opacity="null"/>',
        '<path d="M10 10H60V90H10z"/><path d="M20 20h9v9zM50 10H90V90H50z"/>',
        '<path d="M10 10H90V90H10zM40 40H60V60H40z" fill-rule="nonzero"/>',
        '<rect x="10" y="10" width="50" height="80"/><rect x="40" y="10" width="50" height="80" fill="red"/>',
        '<rect x="10" y="10" width="80" height="80"/><rect x="10" y="30" width="20" height="20"/>',
        f'<path {PEN} d="M10 10H60V90H10zM40 10H90V90H40z"/>',
        '<path d="M10 10H90V90zM10 10V90H50V49.9999zM50 50V90H90z"/>',
    ],
)
def test_every_way_of_drawing_a_square_gives_one_loop(tmp_path, body):
    (loop,) = loops(opened(tmp_path, svg(body)))
    assert shapely.Polygon(loop).hausdorff_distance(shapely.box(10, 10, 90, 90)) < 1e-3


def test_holes_merge_and_loops_keep_the_order_of_the_file(tmp_path):
    holes = '<circle cx="50" cy="70" r="5"/><circle cx="45" cy="40" r="8"/><circle cx="55" cy="40" r="8"/>'
    scene = opened(tmp_path, svg(f'{holes}{PLATE}<circle cx="80" cy="50" r="10"/><circle cx="45" cy="40" r="2"/>'))
    assert boxes(scene)[:2] == [[45, 65, 55, 75], [37, 32, 63, 48]] and boxes(scene)[-1] == [43, 38, 47, 42]
    probes = np.array([45, 55, 65, 80]), np.array([40, 50])
    assert enclosed_grid(*segments_of(loops(scene))[:2], *probes).tolist() == [[1, 0, 1, 1], [1, 1, 1, 0]]


@pytest.mark.parametrize(
    ("body", "note"),
    [
        ('\n<text id="t">hot</text>', 'Text is left out until it is converted to paths: <text id="t"> on line 2.'),
        ('<image href="a.png"/>', "Images are left out: <image>"),
        ('<use href="other.svg#a"/>', "not in the file draws nothing: <use>"),
        ('<g filter="url(#f)"/>', "Filters are ignored: <g>"),
        ('<g style="clip-path: circle(9px)"/>', "names no <clipPath> in the file is ignored: <g>"),
        ("<style>@import 'a.css';</style>", "@import is ignored: <style>"),
        ("<animate/>", "Animations and scripts are ignored: <animate>"),
        ('<circle r="5"/>', "reaches past the view box is kept whole: <circle>"),
        ('<circle cx="50" cy="50" r="5"/>', "is a hole, though their colours are the same"),
        (f'<circle cx="50" cy="50" r="5" {PEN} stroke-width="4"/>', "middle of a wide stroke"),
        (f'<line x2="9" {PEN}/>' * 5, "Lines that close no loop are left out: <line>"),
        ('<g style="transform: rotate(9)"/>', "a browser would ignore it"),
    ],
)
def test_what_is_not_honoured_is_named_even_through_a_scene_file(tmp_path, body, note):
    (told,) = opened(tmp_path, svg(PLATE + body)).notes
    (tmp_path / "a.toml").write_text('kind = "wos"\noutline = "a.svg"')
    assert note in told and open_scene(tmp_path / "a.toml").notes == (told,)


def test_a_packed_file_is_the_same_drawing(tmp_path):
    plain = opened(tmp_path, text := svg(PLATE + BORE))
    (tmp_path / "a.SVGZ").write_bytes(gzip.compress(text.encode("utf-16")))
    packed = open_scene(tmp_path / "a.SVGZ")
    assert all(map(np.array_equal, loops(packed), loops(plain))) and packed.parameters.downward and not plain.notes


def test_a_scene_of_format_1_keeps_its_reading(tmp_path):
    assert len(loops(opened(tmp_path, svg(f'<rect width="100" height="100" fill="white"/>{PLATE}')))) == 1
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 2 0 0\nv 0 0 -1\nf 1 2 3")
    assert boxes(open_scene(tmp_path / "a.obj")) == [[0, 0, 2, 1]]
    for name, expected in {"a.svg": [[0, 0, 100, 100], [10, 10, 90, 90]], "a.obj": [[0, -1, 2, 0]]}.items():
        (tmp_path / "old.toml").write_text(f'version = 1\nkind = "wos"\noutline = "{name}"')
        assert boxes(open_scene(tmp_path / "old.toml")) == expected
