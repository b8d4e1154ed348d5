"""The command line. Commands import what they need when they run, so that headless ones never load Qt."""

import difflib
import re
import sys
from pathlib import Path

import typer

from simloupe.cli import checking, comparing, exporting, finding, measuring, probing, viewing
from simloupe.cli.options import CHECK_FAILED
from simloupe.cli.signals import Interrupted, interrupt, on_stop
from simloupe.kernels.driver import CudaUnavailableError
from simloupe.scenes.errors import InputError, RunError, explained, suggestion

BAD_INPUT, NO_CUDA = 2, 3
_OTHER_NAMES = {
    other: name
    for name, others in {
        "gui": "run open show view watch",
        "dump": "export render save record",
        "verify": "check validate",
        "diff": "compare",
        "play": "replay",
        "list": "ls presets scenes",
        "bench": "benchmark",
        "doctor": "version info",
        "--help": "help",
    }.items()
    for other in others.split()
}

app = typer.Typer(
    help="Watch, export and check GPU simulations. With no command, or only a scene, opens the window.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("gui")(viewing.gui)
app.command("list")(viewing.list_presets)
app.command("dump")(exporting.dump)
app.command("verify")(checking.verify)
app.command("diff")(comparing.diff)
app.command("play")(viewing.play)
app.command("encode")(exporting.encode)
app.command("poster")(exporting.poster)
app.command("probe")(probing.probe)
app.command("find")(finding.find)
app.command("bench")(measuring.bench)
app.command("conformance")(checking.conformance)
app.command("doctor")(checking.doctor)


def _with_a_command(arguments: list[str]) -> list[str]:
    """A scene alone opens the window, and frames are replayed, as when a file manager starts the program."""
    first, commands = arguments[0] if arguments else "-", [str(one.name) for one in app.registered_commands]
    if first in ("-h", "--help", *commands):
        return arguments
    if first == "--version":
        return ["doctor"]
    if re.fullmatch(r"-{0,2}[A-Za-z][\w-]*", first) and not Path(first).exists():
        _check_not_a_command(first, arguments[1:2], commands)
    return ["play" if _is_replayed(Path(first)) else "gui", *arguments]


def _check_not_a_command(word: str, rest: list[str], commands: list[str]) -> None:
    """A word is a mistyped command if it is more like one than like a preset, or if a scene follows it."""
    bare = word.lstrip("-").lower()
    if word != word.lstrip("-") and bare not in commands:
        return  # an option of the window's
    from simloupe.scenes.files.registry import catalogue

    known = {name: name for name in commands} | _OTHER_NAMES
    nearest = next(iter(difflib.get_close_matches(bare, [*known, *catalogue()], 1)), "")
    if nearest in known:
        raise InputError(f"There is no command {word!r}. Did you mean {known[nearest]!r}?")
    if word not in catalogue() and rest and not rest[0].startswith("-"):
        raise InputError(f"There is no command {word!r}. {suggestion(word, commands)}")


def _is_replayed(path: Path) -> bool:
    if path.suffix.lower() not in (".npy", ".f32"):
        return path.is_dir()
    from simloupe.dumps.opening import holds_frames
    from simloupe.scenes.files.opening import recognised_format

    return holds_frames(path) and (path.is_dir() or not recognised_format(path))


def main(arguments: list[str] | None = None) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # for a pipe that is not UTF-8
    try:
        with on_stop(interrupt):
            app(_with_a_command(sys.argv[1:] if arguments is None else arguments), prog_name="simloupe")
    except Interrupted as stop:
        print("Interrupted.", file=sys.stderr)
        sys.exit(128 + stop.args[0])
    except Exception as error:
        if (message := explained(error)) is None and not isinstance(error, CudaUnavailableError):
            raise
        print(f"simloupe: {message or error}", file=sys.stderr)
        sys.exit(CHECK_FAILED if isinstance(error, RunError) else BAD_INPUT if message else NO_CUDA)
