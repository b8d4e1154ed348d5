"""Run this file to take the manual's pictures of the window: those that are named, or else all of them.

It needs a display of at least 1360 × 740, which Xvfb can give. The recipes' files are read from the recipes themselves.
"""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageQt
from PySide6.QtWidgets import QLineEdit

from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.oracle import Reference
from simloupe.ui.application import open_window
from wear import pause

DOCS = Path(__file__).parents[1] / "docs"
SIZE, PATIENCE = (1360, 740), 900


def write_the_manuals_files():
    for page in [DOCS / "extending.md", *(DOCS / "recipes").glob("*.md")]:
        text = page.read_text("utf-8")
        for block, name in re.findall(r"^```\w+\n(# (\w+\.\w+)\n.*?)^```", text, re.DOTALL | re.MULTILINE):
            Path(name).write_text(block, "utf-8")
        for name, block in re.findall(r"`(\w+\.svg)`:\n\n```xml\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
            Path(name).write_text(block, "utf-8")


def own(name, settings=None):
    """The header would otherwise give the file's whole path."""
    return replace(open_scene(name, settings or {}), description=f"From {name}")


def wait(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        pause(0.05)


def settle(window):
    player, log = window.player, window.check_log
    wait(lambda: not (player.playing or player.busy) and player.wanted.settled and log.current)
    wait(lambda: not player.wanted.whole or (log.current and log.current.mapped and not player.busy))
    if player.wanted.compare != "off":
        wait(lambda: "Not checked" not in window.verification.badge_b.headline.text())
    pause(1.5)  # the panels follow on timers


@contextlib.contextmanager
def shown(scene, frame, tier="exact", played=20, **wanted):
    """Paused on that frame. The ones before it are played, so that the plots have something to show."""
    with open_window(scene, "auto", tier) as window:
        window.resize(*SIZE)
        wait(lambda: window.player.picture)
        window.player.set_playing(False)
        window.player.want(index=max(frame - played, 0), **wanted)
        settle(window)
        window.player.play_to(frame)
        settle(window)
        yield window


def picture(window):
    settle(window)
    window.notice.hide()
    for box in window.findChildren(QLineEdit):
        box.setText(box.text().removeprefix(f"{Path.cwd()}{os.sep}"))
    return ImageQt.fromqpixmap(window.grab()).convert("RGB")


def first_scene():
    with shown(open_scene("mandelbrot_seahorse"), 400) as window:
        return picture(window)


def gallery():
    with shown(open_scene("mandelbrot_seahorse"), 0) as window:
        window.gallery.enter()
        return picture(window)


def shape():
    with shown(open_scene("sculpt_temple"), 60) as window:
        return picture(window)


def comparing():
    with shown(open_scene("nbody_figure_eight"), 0) as window:
        window.comparison.form.set("integrator", "euler")
        window.player.play_to(420)
        return picture(window)


def error_map():
    with shown(open_scene("mandelbrot_f32_2048x2048", {"width": 1024, "height": 1024}), 30, "fast") as window:
        window.verification.whole.click()
        return picture(window)


def planted_bug():
    script = Path("heat.py")
    script.write_text(script.read_text("utf-8").replace("(j + 1) % 200", "min(j + 1, 199)"), "utf-8")
    with shown(own("heat.py"), 2) as window:
        plain = picture(window)
        window.verification.whole.click()
        return [plain, picture(window)]


def find_a_bug():
    scene = own("plate.py", {"frames": 10}).with_reference(Reference.named(Path("modes.py"), 1e-5, 0))
    with shown(scene, 6, channel="u") as window:
        window.header.channel.setCurrentText("u")
        window.verification.whole.click()
        return picture(window)


def planets():
    with shown(own("planets.csv", {"watch": "Comet"}), 330, played=330) as window:
        window.panels.reveal(window.plots)
        return picture(window)


def knob():
    with shown(own("knob.toml"), 10) as window:
        return picture(window)


def probed(scene, frame, place):
    with shown(scene, frame, played=frame) as window:
        window.view.clicked.emit(place)
        return picture(window)


def sleeve():
    return probed(own("cooled.toml"), 4, (0.68, 0.66))


def heat_sink():
    return probed(open_scene("wos_heat_sink", {"width": 640, "height": 404}), 24, (0.5, 0.8))


def figure():
    with shown(open_scene("wos_heat_sink", {"width": 640, "height": 404}), 24) as window:
        return ImageQt.fromqimage(window.capture.figure().image()).convert("RGB")


def lesson():
    with shown(open_scene("nbody_figure_eight"), 0) as window:
        window.open_path(Path("orbits.toml"))
        wait(lambda: window.lesson.steps)
        window.present()
        window.setGeometry(0, 0, *SIZE)  # whatever the screen's size
        window.lesson.forward()
        wait(lambda: window.player.wanted.compare != "off")
        return picture(window)


PICTURES = {
    "first-scene.jpg": first_scene,
    "gallery.jpg": gallery,
    "window.jpg": shape,
    "comparing.jpg": comparing,
    "error-map.png": error_map,
    "planted-bug.gif": planted_bug,
    "find-a-bug.jpg": find_a_bug,
    "planets.jpg": planets,
    "knob.jpg": knob,
    "sleeve.jpg": sleeve,
    "wos-window.jpg": heat_sink,
    "figure.jpg": figure,
    "lesson.jpg": lesson,
}


def save(taken, path):
    if path.suffix == ".gif":
        first, *rest = (frame.quantize(method=Image.Quantize.FASTOCTREE) for frame in taken)
        first.save(path, save_all=True, append_images=rest, duration=2500, loop=0)
    else:
        taken.save(path, quality=80, subsampling=0, optimize=True)


def take(name):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["XDG_CONFIG_HOME"] = folder  # so that no recent file or saved layout shows
        write_the_manuals_files()
        save(PICTURES[name](), DOCS / "images" / name)
    print(name, flush=True)


if __name__ == "__main__":
    if len(names := sys.argv[1:] or list(PICTURES)) == 1:
        take(*names)
    else:
        for name in names:  # a process for each, since a closed window's timers go on
            subprocess.run([sys.executable, __file__, name], check=True)
