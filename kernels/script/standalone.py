"""A script by itself, as `python` would run it, but unthrottled and timed. It prints when each frame was shown."""

import json
import os
import runpy
import sys
from pathlib import Path
from time import perf_counter_ns
from typing import Any

import taichi as ti


def main(script: str, backend: str, frames: int, windowed: bool) -> None:
    results, own_init, shown = os.fdopen(os.dup(1), "w"), ti.init, list[int]()
    os.dup2(2, 1)

    class TimedGUI(ti.GUI):  # type: ignore[misc]
        def show(self, file: str | None = None) -> None:
            self.fps_limit = None
            super().show(file)
            shown.append(perf_counter_ns())
            if len(shown) == frames:
                print(json.dumps(shown), file=results, flush=True)
                os._exit(0)

    def init(arch: Any = None, *arguments: Any, **options: Any) -> None:
        own_init(getattr(ti, backend), *arguments, **options | {"enable_fallback": False})

    os.environ["TI_GUI_SHOW"] = str(int(windowed))
    ti.init, ti.GUI, sys.argv = init, TimedGUI, [script]
    sys.path.insert(0, str(Path(script).parent))
    runpy.run_path(script, run_name="__main__")
