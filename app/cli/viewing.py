"""`gui`, `play` and `list`."""

import os
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from simloupe.cli import options
from simloupe.cli.options import Backend, Tier
from simloupe.kernels import driver
from simloupe.scenes.errors import InputError

if TYPE_CHECKING:
    from simloupe.dumps.reader import Dump
    from simloupe.scenes.files.scene import Scene
    from simloupe.ui.window import MainWindow

Screenshot = Annotated[
    Path | None, typer.Option(metavar="PNG", help="Save the window once a frame is shown and checked, then exit.")
]


def require_window(backend: Backend) -> None:
    """Qt aborts the process when it finds no display, so that is checked first."""
    if backend is Backend.cuda:
        driver.cards()
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise InputError(
            "There is no display for the window. Run it on a desktop, set QT_QPA_PLATFORM=offscreen, "
            "or use `simloupe dump`."
        )


def _show(
    source: Callable[[], "Scene | Dump"],
    backend: Backend,
    tier: Tier,
    screenshot: Path | None,
    then: Callable[["MainWindow"], object] | None = None,
) -> None:
    from simloupe.engine.startup import loading, started

    with started(backend.value) as first:
        with loading():
            opened = source()
            if screenshot:
                from simloupe.dumps.outputs import check_marked, check_outputs

                check_outputs([screenshot], opened.inputs)
                check_marked(screenshot, ".png")
            require_window(backend)
            from simloupe.ui.application import run

        raise typer.Exit(run(opened, backend.value, tier.value, screenshot, first, then))


def _lesson_named(name: str) -> Path | None:
    from simloupe.lessons.shipped import shipped_path

    if Path(name).suffix.lower() != ".toml":
        return shipped_path(name)
    from simloupe.lessons.reading import is_lesson

    return Path(name) if is_lesson(Path(name)) else None


def _show_lesson(path: Path, step: int, present: bool, backend: Backend, screenshot: Path | None) -> None:
    from simloupe.lessons.reading import read_lesson
    from simloupe.lessons.scripts import script_of
    from simloupe.scenes.files.registry import DEFAULT_PRESET, preset
    from simloupe.scenes.files.scene import Scene

    lesson = read_lesson(path)
    if step > max(len(lesson.steps), 1):
        raise InputError(f"--step {step} is past the end: {path} has {len(lesson.steps)} steps.")
    source = lesson.steps[step - 1].moment.source if lesson.steps else None
    if screenshot and isinstance(source, Scene) and script_of(source):
        raise InputError(f"Step {step} runs Python, which needs your consent in the window. Leave out --screenshot.")

    def begin(window: "MainWindow") -> None:
        window.lesson.open(lesson, path, step - 1)
        window.preferences.note_recent(path)
        if present:
            window.set_full_screen(True)

    first = source if isinstance(source, Scene) and not script_of(source) else preset(DEFAULT_PRESET)
    _show(lambda: first, backend, Tier.exact, screenshot, begin)


def gui(
    scene: Annotated[str | None, typer.Argument(help=f"{options.SCENE_HELP} Or a lesson.")] = None,
    screenshot: Screenshot = None,
    backend: options.BackendOption = Backend.auto,
    tier: options.TierOption = Tier.exact,
    size: options.SizeOption = None,
    assignments: options.SetOption = None,
    reference: options.ReferenceOption = None,
    atol: options.AtolOption = 0,
    rtol: options.RtolOption = 0,
    step: Annotated[int | None, typer.Option(min=1, metavar="N", help="Begin a lesson at this step.")] = None,
    present: Annotated[bool, typer.Option("--present", help="Present a lesson, in full screen.")] = False,
) -> None:
    """Open the window."""
    if scene and (lesson := _lesson_named(scene)):
        if size or assignments or reference or tier is not Tier.exact:
            raise InputError(
                "A lesson's steps have their own settings. Leave out --set, --size, --math-tier and --reference."
            )
        return _show_lesson(lesson, step or 1, present, backend, screenshot)
    if step or present:
        raise InputError("--step and --present are for a lesson, such as lesson_integrators or a lesson's .toml.")

    def opened() -> "Scene":
        from simloupe.scenes.files.registry import DEFAULT_PRESET

        given = options.chosen_reference(reference, atol, rtol)
        return options.chosen_scene(scene or DEFAULT_PRESET, size, assignments).with_reference(given)

    _show(opened, backend, tier, screenshot)


def play(
    directory: options.Folder,
    workload: options.WorkloadOption = None,
    against: Annotated[Path | None, typer.Option(metavar="B", help="Other frames, to show beside these.")] = None,
    size: options.RawSizeOption = None,
    screenshot: Screenshot = None,
    backend: options.BackendOption = Backend.auto,
    assignments: options.SetOption = None,
    reference: options.ReferenceOption = None,
    atol: options.AtolOption = 0,
    rtol: options.RtolOption = 0,
) -> None:
    """Replay stored frames in the window. --set changes how they look."""
    from simloupe.dumps.opening import open_pair
    from simloupe.scenes.settings.parsing import parse_settings
    from simloupe.verify.differences import side_by_side

    settings, given = parse_settings(assignments or []), options.chosen_reference(reference, atol, rtol)

    def opened() -> "Dump":
        if against is None:
            return options.chosen_frames(directory, workload, size).with_reference(given).restyled(settings)
        a, b = open_pair(directory, against, workload, options.parse_size(size) if size else None)
        return side_by_side(a.with_reference(given).restyled(settings), b)

    _show(opened, backend, Tier.exact, screenshot)


def list_presets(
    scene: Annotated[str | None, typer.Argument(help="List this scene's parameters instead.")] = None,
) -> None:
    """List the presets."""
    from simloupe.scenes.files.opening import open_scene
    from simloupe.scenes.files.registry import catalogue
    from simloupe.scenes.settings.declared import declared

    if scene is None:
        for name, heading in catalogue().items():
            print(f"{name:25} {heading.kind:18} {heading.description}")
        return
    for entry in declared(open_scene(scene).surveyed("auto", "exact").parameters):
        value = textwrap.shorten(entry.text, 200, placeholder=" …") if not entry.is_short else entry.text
        print(f"{entry.key + ' = ' + value:37} {entry.help}")
