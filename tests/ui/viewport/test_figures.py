"""Saved pictures and figures. A figure is read as a person would read it: by its ticks, and the numbers beside them."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QApplication, QFileDialog

from simloupe.dumps.reader import open_dump
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.viewing.marks import Label
from simloupe.scenes.viewing.navigation import Gesture
from simloupe.ui.viewport import capture, figure
from simloupe.ui.viewport.drawing import draw_marks
from support import DISK, small, small_arguments

SEAHORSE = {"frames": 1, "re": "-0.8", "im": "0.15", "zoom": "3", "iterations": 60, "adaptive": False}
INSIDE = (0, 255, 0)


def pixels_of(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


class Reading:
    """What was written where, and the scales that the numbers give."""

    def __init__(self, driver, monkeypatch, module=figure):
        self.words, written = [], self

        class Spy(QPainter):
            def drawText(self, box, flags, text):
                written.words.append((text, self.transform().map(box.center()).toTuple()))
                super().drawText(box, flags, text)

        with monkeypatch.context() as patch:
            patch.setattr(module, "QPainter", Spy)
            patch.setattr(capture, "CaptionedFigure", module.CaptionedFigure)
            self.pixels = pixels_of(driver.window.capture.figure().image())
        self.text = "\n".join(text for text, _ in self.words)
        numbers = [(text.replace("−", "-"), *at) for text, at in self.words]
        self._numbers = np.array([(float(text), x, y) for text, x, y in numbers if re.fullmatch(r"[-.\de]+", text)])

    def scale(self, which):
        """The polynomial from a value to its pixel, along the x axis, the y axis or the colour bar."""
        value, x, y = self._numbers.T
        bottom = y == y.max()
        among = {"x": bottom, "y": ~bottom & (x == x[~bottom].min()), "bar": ~bottom & (x == x[~bottom].max())}[which]
        for column, row in self._numbers[among, 1:].astype(int):
            near = {"x": (row - 12, column), "y": (row, column + 7), "bar": (row, column - 7)}[which]
            assert self.pixels[near[0] - 1 : near[0] + 2, near[1] - 1 : near[1] + 2].min() < 160, "it has no tick"
        assert among.sum() >= 3
        return np.poly1d(np.polyfit(value[among], (x if which == "x" else y)[among], 1))

    def colour_at(self, x, y):
        return self.pixels[np.int_(self.scale("y")(y)), np.int_(self.scale("x")(x))]

    def colour_of(self, value):
        return self.pixels[int(self.scale("bar")(value)), int(self._numbers[:, 1].max()) - 17]


@pytest.mark.parametrize("turned", [{}, {"mirrored": True}, {"rotation": 90}, {"rotation": 180, "stretch": 1.3}])
def test_the_disc_of_period_two_lies_a_quarter_round_minus_one(driver, monkeypatch, turned):
    driver.show(open_scene("mandelbrot_seahorse", SEAHORSE | turned | {"look.interior": "#00ff00", "iterations": 500}))
    reading, round_it = Reading(driver, monkeypatch), np.exp(1j * np.radians([70, 100, 135, 225, 260, 290]))
    titles = [text for text, _ in reading.words if text in ("Re c", "Im c")]
    for radius, inside in ((0.243, True), (0.262, False)):
        c = -1 + radius * round_it
        colours = reading.colour_at(*((c.real, c.imag) if titles[0] == "Re c" else (c.imag, c.real)))
        assert ((colours == INSIDE).all(axis=1) == inside).mean() >= (1 if inside else 0.6)  # a few meet small bulbs


def test_a_turned_view_and_a_view_in_perspective_have_no_axes(driver, monkeypatch):
    for scene in (open_scene("mandelbrot_seahorse", SEAHORSE | {"rotation": 30}), small(DISK)):
        driver.show(scene)
        words = [text for text, _ in Reading(driver, monkeypatch).words if text]
        assert len(words) == 2 and words[1] == scene.title and "Frame 0" in words[0]


@pytest.fixture
def marked(driver, tmp_path):
    """An array that rises from 0 to 10 across, but for one cell, magnified and off the centre."""
    values = np.tile(np.linspace(0, 10, 40, dtype=np.float32), (2, 24, 1))
    values[:, 5, 12] = 8.5
    np.save(tmp_path / "ramp.npy", values)
    driver.window.open_path(tmp_path / "ramp.npy")
    driver.player.step(0)
    driver.player.navigate(Gesture(0.15, 0.1, 0.9))
    driver.settle()
    return driver


def finds_the_marked_cell(reading):
    corners = np.array([(-0.3, -0.3), (-0.3, 0.3), (0.3, -0.3), (0.3, 0.3)]).T
    cell, beside = reading.colour_at(12 + corners[0], 5 + corners[1]), reading.colour_at(13, 5)
    return np.abs(cell - reading.colour_of(8.5)).max() <= 4 and np.abs(beside - reading.colour_of(10 / 3)).max() <= 4


def test_a_cell_lies_at_its_indices_and_has_its_values_colour(marked, monkeypatch):
    assert finds_the_marked_cell(Reading(marked, monkeypatch))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("x = whole.left() + place * whole.width()", "x = box.left() + place * whole.width()"),
        ("y = whole.top() + place * whole.height()", "y = whole.top() + place * whole.height() - 5"),
        ("QTransform().rotate(-90)", "QTransform().rotate(90)"),
    ],
)
def test_a_planted_fault_in_an_axis_or_the_bar_is_caught(marked, monkeypatch, old, new):
    source, planted = Path(figure.__file__).read_text("utf-8"), type(figure)(figure.__name__)
    assert source.count(old) == 1
    exec(source.replace(old, new), vars(planted))
    reading = Reading(marked, monkeypatch, planted)
    assert not finds_the_marked_cell(reading)


def test_a_figure_says_that_a_fault_was_injected(marked, monkeypatch):
    marked.player.want(fault="nan")
    marked.settle()
    assert "A fault was injected: one nan" in Reading(marked, monkeypatch).text


def test_a_figure_says_that_a_frame_has_failed(driver, cli, tmp_path, monkeypatch):
    cli("dump", *small_arguments(DISK), "--dir", tmp_path, "--frames", 3)
    (tmp_path / f"{DISK}-f0002.f32").write_bytes((tmp_path / f"{DISK}-f0001.f32").read_bytes())
    driver.show(open_dump(tmp_path), 1)
    assert "failed" not in Reading(driver, monkeypatch).text
    driver.player.seek(2)
    driver.settle()
    assert "Frame 2 of this run failed its check." in Reading(driver, monkeypatch).text


def on_screen(widget):
    return widget.rect().translated(widget.mapToGlobal(widget.rect().topLeft()))


def test_nothing_lies_over_the_picture(marked):
    window, plain = marked.window, marked.pixels()
    window.notice.hide()
    assert np.array_equal(pixels_of(window.capture.picture()), plain) and window.viewport.legend.keys
    window.overlay.show()
    window.overlay.unfolded = True
    QApplication.processEvents()
    for margin in (window.overlay, window.overlay.table, window.viewport.legend):
        assert margin.isVisible() and not on_screen(margin).intersects(on_screen(window.view))
    window.overlay.unfolded = False
    window.overlay.hide()


def test_a_moving_picture_is_saved_sharp_and_opens_as_its_scene(driver, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "zoom 4.6"), ""))
    driver.player.open(open_scene("mandelbrot_seahorse", SEAHORSE | {"frames": 5000}))
    driver.wait(lambda: driver.player.picture.run == driver.player.wanted.run and driver.player.picture.index > 1)
    driver.choose("Save picture…")
    driver.wait((saved := tmp_path / "zoom 4.6.png").exists)
    assert driver.player.answered.settled and open_scene(saved).frame == driver.player.picture.index
    driver.settle()
    driver.window.notice.hide()
    driver.choose("Copy picture")
    driver.window.notice.hide()
    assert np.array_equal(pixels_of(QApplication.clipboard().image()), driver.pixels())
    assert np.abs(np.array(Image.open(saved)) - driver.pixels()).mean() < 3
    driver.choose("Copy figure")
    assert np.array_equal(
        pixels_of(QApplication.clipboard().image()), pixels_of(driver.window.capture.figure().image())
    )
    before = saved.read_bytes()
    driver.window.open_path(saved)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(saved), ""))
    driver.choose("Save figure…")
    assert "it is an input" in driver.window.notice.text() and saved.read_bytes() == before
    driver.window.capture.save(tmp_path / "no folder" / "a.png")
    driver.wait(lambda: "No such file" in driver.window.notice.text() or "cannot find" in driver.window.notice.text())
    QApplication.clipboard().clear()


def test_a_figure_names_its_sides_above_them_and_every_tier_that_made_them(driver, monkeypatch):
    driver.show(small("nbody_planets"), 2)
    driver.choose("Switch tier")
    driver.player.seek(4)
    driver.settle()
    assert "Frame 4, channel position, exact then fast tier." in Reading(driver, monkeypatch).text
    driver.player.restart()
    driver.window.comparison.form.set("integrator", "euler")
    driver.wait(lambda: driver.player.picture.beside)
    driver.settle()
    reading, subplots = Reading(driver, monkeypatch), driver.window.capture.figure().subplots
    assert "position, fast tier, comparing A: " in reading.text
    for heading, subplot in zip(("A: integrator = leapfrog", "B: integrator = euler"), subplots, strict=True):
        x, y = dict(reading.words)[heading]
        assert x == subplot.box.left() and y < subplot.box.top()


def test_labels_of_points_that_are_close_do_not_cover_one_another(qapp):
    boxes = []

    class Spy(QPainter):
        def drawText(self, box, flags, text):
            boxes.append(box)

    image, view = QImage(400, 300, QImage.Format.Format_RGB32), QRectF(0, 0, 400, 300)
    labels = [Label((0.5 + 0.02 * n, 0.5 - 0.03 * n), name) for n, name in enumerate(("Sun", "Jupiter", "Saturn"))]
    with Spy(image) as painter:
        draw_marks(painter, labels, view, view, view)
    assert len(boxes) == 3 and not any(a.intersects(b) for a, b in combinations(boxes, 2))
