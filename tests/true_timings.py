"""Run this file on a card, with PyTorch installed, to hold the overlay's times to those of CUDA's own profiler."""

import re
from collections import Counter, defaultdict
from itertools import count
from time import perf_counter
from types import SimpleNamespace

import numpy as np

from simloupe.engine.messages import Request
from simloupe.engine.pipeline import Pipeline
from simloupe.engine.ring import Ring
from simloupe.kernels import arrays, device
from simloupe.scenes.files.opening import open_scene

SCENES = {"nbody_collision": {"bodies": 1_000_000}, "nbody_f32_4096": {}, "mandelbrot_f32_2048x2048": {}}
_FRAMES, _SECONDS, _TURNS, _SHORTEST = 9, 0.1, 20, 20e-6


class Player:
    """The window's worker, with no window and no checks."""

    def __init__(self, name, settings, ring):
        self.name, self._scene, self._frames = name, open_scene(name, settings), count()
        self._pipeline = Pipeline(ring, SimpleNamespace(latest=None, usual_seconds=0.0))
        for _ in range(12):
            self.frame(timed=True)

    def frame(self, timed=None):
        """By default it is timed when the worker chooses."""
        if timed is not None:
            self._pipeline._next_timed = 0 if timed else float("inf")
        index = next(self._frames) if self._scene.parameters.stateful else next(self._frames) % 2 + 1
        self._pipeline._index = index - 1
        shown = self._scene.parameters.picture_channel
        answer = self._pipeline.answer(
            Request(self._scene, shown, None, index, "fast", size=(1920, 1080), checking=False)
        )
        try:
            while True:
                next(answer)
        except StopIteration as finished:
            return finished.value[0].timings["fast"]

    def cost(self):
        """The share of the frame rate that timing takes."""
        seconds, frames = Counter(), Counter()
        for timing in (False, True) * _TURNS:
            self.frame(timed=False)
            self._pipeline._next_timed, began = 0 if timing else float("inf"), perf_counter()
            while perf_counter() - began < _SECONDS:
                self.frame()
                frames[timing] += 1
            seconds[timing] += perf_counter() - began
        return 1 - frames[True] / seconds[True] / (frames[False] / seconds[False])

    def errors(self):
        """Of each kernel whose launches take over 20 µs: its title, and the profiler's and our seconds for one."""
        from torch.profiler import ProfilerActivity, profile

        ours, theirs = defaultdict(list), defaultdict(list)
        with profile(activities=[ProfilerActivity.CUDA]) as profiler:
            for _ in range(_FRAMES):
                for title, _, seconds in self.frame(timed=True).spans:
                    ours[title].append(seconds)
        for event in sorted(profiler.events(), key=lambda event: event.time_range.start):
            title = re.sub(r"_c\d+_\d+_kernel.*", "", event.name).strip("_").replace("_", " ")
            theirs[title].append(event.device_time_total / 1e6)
        for title, times in ours.items():
            launches = len(times) / _FRAMES
            true = in_a_frame(theirs[title] or theirs[title.rpartition(" ")[2]]) / launches
            if true > _SHORTEST:
                yield title, true, in_a_frame(times) / launches


def in_a_frame(times):
    """The median, since the profiler holds up the very first launch that it sees."""
    return np.median([part.sum() for part in np.array_split(times, _FRAMES)])


def report(players):
    for player in players:
        print(f"{player.name}: timing costs {player.cost():.1%} of the frame rate", flush=True)
    for player in players:  # last, since the profiler slows every later launch
        for title, true, ours in player.errors():
            print(
                f"{player.name}, {title}: {ours * 1e6:.1f} µs against {true * 1e6:.1f}, {ours / true - 1:+.1%}",
                flush=True,
            )


if __name__ == "__main__":
    print(device.start("cuda").name)
    with arrays.pinned((ring := Ring()).memory):
        report([Player(name, settings, ring) for name, settings in SCENES.items()])
