"""What may be written where. Whatever writes a user's file asks here before it changes anything."""

import mmap
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from simloupe.dumps.metadata import DumpFiles
from simloupe.scenes.errors import InputError

MARK = "simloupe:export"  # a comment in every picture and movie, which records that we wrote it


def file_identity(path: Path) -> tuple[int | str, ...]:
    """The same however a path is spelled. Letter case counts for nothing in a name that is not there yet."""
    path = Path(os.path.realpath(path))
    if path.exists() or path == path.parent:
        status = path.stat()
        return status.st_dev, status.st_ino
    return *file_identity(path.parent), path.name.casefold()


def check_outputs(outputs: Sequence[Path], inputs: Sequence[Path], dump: Sequence[Path] = ()) -> None:
    """Refuses an output that is an input, another output, or a file of any dump, such as the one being written."""
    stored = {DumpFiles(path.parent, path.stem) for path in inputs if path.suffix == ".json"}
    for path in outputs:
        for place in {path, Path(os.path.realpath(path))}:
            name = place.name.removeprefix(".")  # a dump's files start with its name
            stored |= {DumpFiles(place.parent, name[:end]) for end, letter in enumerate(name) if letter in "-."}
    folders = {folder for path in (*outputs, *dump) for folder in Path(os.path.realpath(path)).parents}
    taken = {file_identity(folder): "a folder that is written to" for folder in folders}
    for path in dump:
        if file_identity(path) in taken and not path.is_file():
            raise InputError(f"{path} cannot be both a folder and a file of the dump. Choose another name.")
        taken[file_identity(path)] = "a file of the dump being written"
    for files in stored:
        taken |= {
            file_identity(path): f"a file of the dump {files.metadata}" for path in files.recorded(files.record())
        }
    taken |= {file_identity(path): "an input" for path in inputs}
    for path in outputs:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a {'folder' if path.is_dir() else 'device or a pipe'}. Give a file's name.")
        if what := taken.get(key := file_identity(path)):
            raise InputError(f"{path} cannot be written: it is {what}. Choose another name.")
        taken[key] = "another output as well"


def not_ours(path: Path) -> InputError:
    return InputError(f"{path} is in the way, and Simloupe has no record of writing it. Choose another folder or name.")


def check_marked(path: Path, suffix: str | None = None) -> None:
    """A picture or movie may replace one of ours, or a file that the user has named with the format's `suffix`."""
    if path.suffix.lower() != suffix and path.is_file() and path.stat().st_size:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content.find(MARK.encode()) < 0:
                raise not_ours(path)


def check_room(needs: Iterable[tuple[Path, float]]) -> None:
    """Takes the bytes that each place will gain, and adds up those that share a disk."""
    totals, places = Counter[int](), dict[int, Path]()
    for path, size in needs:
        folder = next(one for one in path.resolve().parents if one.exists())
        places.setdefault(disk := folder.stat().st_dev, folder)
        totals[disk] += round(size)
    for disk, folder in places.items():
        if totals[disk] > (free := shutil.disk_usage(folder).free):
            raise InputError(
                f"The export needs about {totals[disk] / 1e6:,.1f} MB, and {folder} has {free / 1e6:,.1f} MB free. "
                "Lower the number of frames or their size, or choose another disk."
            )
