"""Where a picture lies in the complex plane."""

from dataclasses import replace
from decimal import Decimal

from simloupe.scenes.mandelbrot.parameters import Grid, Mandelbrot
from simloupe.scenes.viewing.axes import Axes, Ends
from simloupe.scenes.viewing.projection import GridProjection

_DEEPEST_WRITTEN_OUT = 1e5  # deeper, a tick's digits would be nearly all the centre's
_DIGITS_OF_THE_CENTRE = 24
_STRAIGHT = 1e-9


def view_axes(scene: Mandelbrot, index: int, fit: GridProjection) -> Axes | None:
    """None if the picture is turned or sheared, so that its sides run along neither part."""
    zoom, letter = scene.decimal_zoom(index), "z" if scene.julia else "c"
    deep, exponent = zoom > _DEEPEST_WRITTEN_OUT / scene.stretch, (4 / zoom).adjusted()
    half_height = float((2 / zoom).scaleb(-exponent * deep))
    titles, ends = list[str](), list[Ends]()
    for step, half in zip(scene.axes(), (half_height * scene.width / scene.height, half_height), strict=True):
        if min(abs(step.real), abs(step.imag)) > _STRAIGHT * abs(step):
            return None
        real = abs(step.real) > abs(step.imag)
        part, reach = ("Re", half * step.real) if real else ("Im", half * step.imag)
        middle = 0.0 if deep else float(scene.re if real else scene.im)
        titles.append(f"{part} ({letter} − {letter}₀) / 1e{exponent}" if deep else f"{part} {letter}")
        ends.append((middle - reach, middle + reach))
    re, im = map(_abridged, scene.centre)
    note = f"{letter}₀ = {re} + {im} i".replace("+ -", "− ") * deep
    return replace(Axes.of_grid(fit, (titles[0], titles[1]), ends[0], ends[1]), note=note)


def _abridged(part: Decimal) -> str:
    digits = f"{part:f}" if part.adjusted() > -_DIGITS_OF_THE_CENTRE // 2 else f"{part:.{_DIGITS_OF_THE_CENTRE // 2}g}"
    return digits[:_DIGITS_OF_THE_CENTRE] + "…" * (len(digits) > _DIGITS_OF_THE_CENTRE)


def grid_axes(grid: Grid, fit: GridProjection) -> Axes:
    """Of a classic frame. A cell is drawn round the point that it samples."""
    x = [grid.origin.real + edge * grid.by_column.real for edge in (-0.5, fit.columns - 0.5)]
    y = [grid.origin.imag + edge * grid.by_row.imag for edge in (-0.5, fit.rows - 0.5)]
    return Axes.of_grid(fit, ("Re c", "Im c"), (x[0], x[1]), (y[0], y[1]))
