"""Run this file to host Taichi's own examples, and to compare the CPU with CUDA where there is a card."""

import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path

import numpy as np

from simloupe.kernels import driver
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.script.messages import Advance, is_comparable
from simloupe.scenes.script.run import ScriptRun

FOLDERS, FRAMES, SECONDS = ("simulation", "rendering", "algorithm", "ggui_examples"), 3, 100


def outcome(script, backends):
    parameters, deadline = open_scene(script, {"stop_at_nan": False}).parameters, time.monotonic() + SECONDS
    runs = [ScriptRun(parameters, backend, quiet=True) for backend in backends]
    try:
        for _ in range(FRAMES):
            for _ in zip_longest(*(run.advance(Advance("exact")) for run in runs)):
                if time.monotonic() > deadline:
                    return f"too slow, with frames {[run.index + 1 for run in runs]} done"
        channels = [name for name, shape in runs[0].shown.shapes.items() if is_comparable(shape)]
        unlike = [name for name in channels if not np.array_equal(runs[0].ask(name), runs[-1].ask(name), True)]
    except InputError as error:
        return f"stopped, with frames {[run.index + 1 for run in runs]} done: {error}"
    compared = "runs" if len(runs) == 1 else f"differs in {', '.join(unlike)}" if unlike else "the same"
    return f"{compared}. {runs[0].shown.hazards} {runs[0].shown.undrawn}"


if __name__ == "__main__":
    root = Path(sys.argv[2]) if sys.argv[2:] else Path(find_spec("taichi").origin).parent / "examples"
    scripts = [path for folder in FOLDERS for path in sorted((root / folder).glob("*.py"))]
    try:
        backends = ("cuda", "cpu") if driver.cards() else ("cpu",)
    except driver.CudaUnavailableError:
        backends = ("cpu",)

    def report(script):
        if window := re.search(r"ti\.(GUI|ui\.Window)\(", script.read_text("utf-8")):
            print(f"{window[1]} {script.stem}: {outcome(script, backends)}", flush=True)

    with ThreadPoolExecutor(int(sys.argv[1]) if sys.argv[1:] else 1) as pool:
        list(pool.map(report, scripts))
