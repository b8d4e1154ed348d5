import csv
import io
import re
from itertools import pairwise

import numpy as np
import pytest
import resvg_py
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter, QPicture
from PySide6.QtWidgets import QFileDialog
from scipy import ndimage

from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.ui.controls.transport import CheckStrip
from simloupe.ui.panels.diagnostics import COLOURS
from simloupe.ui.widgets import theme
from simloupe.ui.widgets.chart import Chart, ChartAxis, Curve
from simloupe.ui.widgets.plot import ChartView
from support import computed, small

PLANETS = "nbody_planets"


def settle_both(driver):
    driver.settle()
    driver.wait(lambda: driver.window.verification.side_b_log.finding(moving=False))
    for panel in (driver.window.plots, driver.window.comparison, driver.window.verification):
        panel.refresh()


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def drifts(scene, last):
    runner = computed(scene, 0)
    return [runner.seek(index) or runner.diagnostics()["energy_drift"] for index in range(last + 1)]


def test_each_side_has_its_own_verdict_and_an_unchecked_one_is_grey(driver):
    driver.show(small("nbody_figure_eight"), 40)
    panel, form = driver.window.verification, driver.window.comparison.form
    assert panel.badge_b.isHidden()
    form.set("integrator", "Euler")
    settle_both(driver)
    assert driver.player.wanted.comparison.settings == {"integrator": "euler"} and driver.player.picture.beside
    assert (panel.badge.colour, panel.badge.headline.text()) == (theme.PASSED, "A: Frame 40 passed")
    assert (panel.badge_b.colour, panel.badge_b.headline.text()) == (theme.FAILED, "B: The run is inaccurate")
    form.set("integrator", "leapfrog")
    driver.wait(lambda: panel.badge_b.colour == theme.PASSED)
    panel.checking.setChecked(False)
    form.add("dt")
    driver.wait(lambda: "dt" in driver.player.picture.captions[1])
    assert panel.badge_b.colour == theme.UNCHECKED


def test_a_failure_of_side_b_is_red_on_the_timeline_and_its_short_remedy_keeps_the_sides_in_step(driver):
    driver.show(small("nbody_figure_eight", frames=41, substeps=4), 40)
    badge, form = driver.window.verification.badge_b, driver.window.comparison.form
    form.set("integrator", "euler")
    settle_both(driver)
    strip = driver.pixels(driver.window.findChild(CheckStrip))
    assert [QColor(*strip[row, -1].tolist()).name() for row in (0, -1)] == [theme.PASSED, theme.FAILED]
    assert "dt = 0.02636, substeps = 1, integrator = radau15" in badge.answers.text()
    assert not re.search(r"\d{7}", badge.answers.text())
    frame = driver.player.parameters.dt * 4
    for typed, meant in (("0.02636", frame), ("0.003295", frame / 8), ("0.0033", 0.0033), ("0.0032951", 0.0032951)):
        form.set("dt", typed)
        assert driver.player.wanted.comparison.settings["dt"] == meant
    form.set("dt", "0.003295")
    settle_both(driver)
    assert driver.window.comparison.remarks.text().startswith("In step")


def test_each_of_a_few_bodies_is_a_large_dot_on_the_difference_map(driver):
    driver.show(small("nbody_figure_eight", camera={"position": [0, 5, 1]}), 40)  # all three fit a narrow view
    driver.window.comparison.form.set("integrator", "euler")
    driver.window.comparison.mode.setCurrentText("Difference map")
    driver.wait(lambda: "levels" in driver.player.picture.layers)
    driver.settle()
    levels = driver.player.ring.image(driver.player.picture.layers["levels"], 1)
    dots, count = ndimage.label(levels)
    assert count == 3 and min(np.ptp(np.nonzero(dots == one)[0]) for one in (1, 2, 3)) > min(levels.shape) / 50


@pytest.mark.parametrize("end", [9, 13, 480, 36000])
def test_the_labels_of_a_narrow_plot_stand_apart(qtbot, end):
    qtbot.addWidget(view := ChartView())
    view.draw(Chart("", ChartAxis(""), ChartAxis(""), [Curve("", "red", np.array([0.0, end]), np.arange(2.0))]))
    view.resize(270, 120)
    view.show()
    view.grab()
    with QPainter(picture := QPicture()) as painter:
        labels = sorted((box.left(), box.right()) for box, *_ in view.getAxis("bottom").generateDrawSpecs(painter)[2])
    del picture
    assert len(labels) >= 2 and all(after[0] - before[1] > 6 for before, after in pairwise(labels))


def test_a_bad_value_is_refused_and_the_comparison_stands(driver, qtbot):
    driver.show(small(PLANETS))
    form = driver.window.comparison.form
    form.add("dt")
    for typed, dt, says in (("-1", 0.005, "at least"), ("0,0025", 0.0025, "")):
        form.editors["dt"].selectAll()
        qtbot.keyClicks(form.editors["dt"], typed + "\r")
        assert driver.player.wanted.comparison.settings == {"dt": dt}
        assert says in form.error.text() and form.error.isHidden() == (not says)
    driver.show(small("wos_disk"))
    assert form.mode.currentText() == "Off" and not form.editors


def test_pinned_and_compared_curves_are_named_and_saved_as_separate_runs_give_them(driver, tmp_path, monkeypatch):
    driver.show(small(PLANETS, integrator="yoshida4"), 12)
    plots = driver.window.plots
    plots.pin.click()
    driver.player.set_parameters(driver.player.parameters.changed(integrator="leapfrog"))
    driver.window.comparison.form.set("integrator", "euler")
    driver.player.play_to(12)
    driver.wait(lambda: not driver.player.playing)
    settle_both(driver)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "drift"), "CSV (*.csv)"))
    plots.charts[0].drawing.save_button.click()
    rows = table(tmp_path / "drift.csv")
    assert list(rows[0])[:4] == ["run", "frame", "time", "energy_drift"]
    for role, integrator in (("A", "leapfrog"), ("B", "euler"), ("Pinned", "yoshida4")):
        saved = [float(row["energy_drift"]) for row in rows if row["run"] == f"{role}: integrator = {integrator}"]
        assert saved == drifts(small(PLANETS, integrator=integrator), 12)
    plots.unpin_buttons[0].click()
    assert [curve.name[0] for curve in plots.charts[0].drawing.chart.curves] == ["A", "B"]


def test_a_click_on_a_plot_goes_to_that_frame_and_the_playhead_follows(driver, qtbot):
    driver.show(small(PLANETS), 20)
    driver.window.panels.reveal(driver.window.plots)
    driver.window.plots.refresh()
    plot = driver.window.plots.charts[0].drawing
    qtbot.wait(50)
    plot.grab()  # which fits its range to its curves
    place = plot.mapFromScene(plot.plotItem.vb.mapViewToScene(QPointF(7 * 0.03, np.mean(plot.viewRange()[1]))))
    qtbot.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=place)
    driver.settle()
    driver.window.plots.refresh()
    assert driver.player.picture.index == 7 and plot.playhead.value() == pytest.approx(7 * 0.03)


def curve_in(image, colour):
    """The mean height of a colour in each column of a picture's axes."""
    pixels = np.array(image.convert("RGB").resize((800, image.height * 800 // image.width)), int)[:420]
    inked = (np.abs(pixels - list(bytes.fromhex(colour[1:]))) < 50).all(axis=-1)
    columns = np.flatnonzero(inked.any(axis=0))
    return columns, -(np.arange(len(inked)) @ inked)[columns] / inked.sum(axis=0)[columns]


@pytest.mark.parametrize("suffix", [".svg", ".png"])
def test_a_saved_picture_draws_the_curve_of_a_separate_run(driver, tmp_path, suffix):
    scene = small(PLANETS, watch="Jupiter", substeps=40)  # whose axis varies only in its fourth digit
    driver.show(scene, 30)
    driver.window.plots.refresh()
    chart = next(one for one in driver.window.plots.charts if one.plot.series == ("a",))
    chart.drawing.save(path := tmp_path / f"axis{suffix}")
    if suffix == ".svg":
        assert ">Outer planets: Semi-major axis of Jupiter<" in path.read_text("utf-8")
        path = io.BytesIO(bytes(resvg_py.svg_to_bytes(svg_path=str(path), dpi=96)))
    columns, heights = curve_in(Image.open(path), COLOURS[0])
    runner = computed(scene, 0)
    axes = [runner.seek(index) or runner.diagnostics()["a"] for index in range(31)]
    expected = np.interp(columns, np.linspace(columns[0], columns[-1], 31), axes)
    assert len(columns) > 500 and np.corrcoef(heights, expected)[0, 1] > 0.999
    assert np.corrcoef(heights, expected[::-1])[0, 1] < 0.9  # so a curve drawn backwards would not pass


def test_a_plot_that_cannot_be_saved_says_why(driver, tmp_path):
    driver.show(small(PLANETS))
    driver.window.verification.refresh()
    for plot, name, says in (
        (driver.window.verification.plot, "errors.pdf", "svg, .png or .csv"),
        (driver.window.verification.plot, "nowhere/errors.svg", "no folder"),
        (driver.window.comparison.plot, "difference.csv", "Nothing has been plotted"),
    ):
        driver.window.comparison.refresh()
        with pytest.raises(InputError, match=says):
            plot.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_the_tiers_buttons_follow_the_number_type(driver):
    driver.show(small(PLANETS))
    assert driver.window.header.tiers["fast"].text() == "Fast\nfloat64"
    driver.player.set_parameters(driver.player.parameters.changed(precision="f32"))
    driver.wait(lambda: driver.window.header.tiers["fast"].text() == "Fast\nfloat32")
    assert driver.window.tiers.lines["exact"][0].text() == "Exact, in float32"


def test_side_bs_reading_is_of_its_own_frame_on_the_screen(driver):
    scene = open_scene("wos_disk_editable").with_settings({"width": 24, "height": 24, "walks_per_frame": 2})
    driver.show(scene, 3)
    driver.window.comparison.form.set("walks_per_frame", 8)
    settle_both(driver)
    chart = driver.window.plots.charts[0]
    for key, walks, place in zip(chart.keys, (2, 8), ("", " at 32"), strict=True):
        value = computed(scene.with_settings({"walks_per_frame": walks}), 3).diagnostics()[chart.plot.series[0]]
        assert key.text().endswith(f"·  {value:.3g}{place}")


def test_undo_takes_back_a_comparison_and_returns_to_one_with_its_pins(driver):
    player, form, log = driver.player, driver.window.comparison.form, driver.window.plots.log
    driver.show(small(PLANETS), 4)
    player.want(channel="velocity")
    driver.choose("Pin curves")
    form.set("integrator", "euler")
    form.set("integrator", "yoshida4")
    driver.choose("Undo")
    assert player.wanted.comparison.settings == {"integrator": "euler"} and player.wanted.index == 4
    left, pinned = player.wanted, list(log.pinned)
    player.open(small("wos_disk"), tier="fast")
    assert player.wanted.compare == "off" and not log.pinned
    driver.choose("Undo")
    for field in ("scene", "tier", "channel", "comparison"):
        assert getattr(player.wanted, field) == getattr(left, field)
    assert log.pinned == pinned != [] and form.editors["integrator"].currentText() == "euler"
    driver.choose("Undo")
    assert player.wanted.compare == "off" and player.wanted.scene.name == PLANETS
    driver.choose("Redo")
    assert player.wanted.comparison == left.comparison
    log.unpin(pinned[0].place)


def test_what_writes_only_side_a_says_so(driver):
    driver.show(small(PLANETS))
    for compared in (True, False):
        driver.choose("Compare side by side")
        for dialog in (driver.window.export_dialog, driver.window.poster_dialog):
            assert dialog.one_side.isVisibleTo(dialog) == compared
