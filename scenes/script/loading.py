"""Loading a user's Python, and telling their modules from everyone else's."""

import os
import pkgutil
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_ours: set[Path] = set()  # the folders that were put on the path for a user's file


def is_installed(script: str) -> bool:
    """A file's path is absolute, and an installed class is named as "module:Class"."""
    return not Path(script).is_absolute()


def file_of(script: str) -> Path:
    """It imports the packages round an installed class's module."""
    spec = find_spec(script.partition(":")[0]) if is_installed(script) else None
    return Path(spec.origin if spec and spec.origin else script)


def modules_in(folder: Path) -> dict[str, str]:
    """The files of the modules that have been imported from a folder. Those of an environment within it are not."""
    found = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        root = str(folder / name.partition(".")[0])
        if isinstance(file, str) and (file == f"{root}.py" or file.startswith((f"{root}/", f"{root}\\"))):
            found[name] = file
    return found


def names_in(script: str) -> dict[str, Any]:
    """Runs a file afresh, with the modules beside it, but not as the main program."""
    os.environ.setdefault("TI_ENABLE_PYBUF", "0")  # or Taichi, loaded while prints are diverted, remarks on that
    if is_installed(script):
        cls = pkgutil.resolve_name(script)
        return {"__name__": cls.__module__, cls.__name__: cls}
    folder = Path(script).parent
    if str(folder) not in sys.path:  # if it is there, its modules may be in use
        sys.path.append(str(folder))
        _ours.add(folder)
    for name in modules_in(folder) if folder in _ours else ():
        del sys.modules[name]
    return runpy.run_path(script)
