"""Each thing that a shipped lesson's notes say is held to the numbers that its step gives, on this back end."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from simloupe.engine.faults import plant
from simloupe.engine.messages import Request
from simloupe.lessons.reading import read_lesson
from simloupe.lessons.shipped import shipped_lessons
from simloupe.scenes.files.registry import catalogue
from simloupe.verify.sampling import sampled_cells
from simloupe.verify.verdict import judge
from support import whole_verdict

STEPS = {step.title: step for one in shipped_lessons() for step in read_lesson(one.path).steps}
CLAIMS = {}


class Run:
    """One side of a step, with what was measured at each frame on the way."""

    def __init__(self, scene, tier, channel, last):
        self.scene, self.channel = scene, channel or scene.parameters.picture_channel
        self.runner, self.frames, self._figures = scene.runner(tier, [self.channel]), [], []
        for index in range(last + 1):
            self.runner.seek(index)
            self.frames.append(self.runner.read(self.channel).copy())
            self._figures.append(self.runner.diagnostics())

    def __getitem__(self, name):
        return np.array([figures[name] for figures in self._figures])

    def verdict(self):
        if self.scene.model.kind != "wos":
            return whole_verdict(self.scene, self.runner)
        middle = self.scene.parameters.cells // 2 + self.scene.parameters.width // 2
        return judge(self.scene.oracle(), self.runner.evidence(middle + np.array([0, 9, 20])))


_RUNS = {}


def run_of(scene, tier, moment):
    key = (repr(scene.recipe()), tier, moment.channel, moment.frame)
    if key not in _RUNS:
        _RUNS[key] = Run(scene, tier, moment.channel, moment.frame)
    return _RUNS[key]


@cache
def sides(title):
    moment = STEPS[title].moment
    scene, comparison = moment.source, moment.comparison
    a = run_of(scene, moment.tier, moment)
    if comparison.mode == "off":
        return (a,)
    return a, run_of(scene.with_settings(comparison.settings), comparison.tier_beside(moment.tier), moment)


def claims(title, *words):
    """The words tie a test to its note, so that a figure cannot be changed in one alone."""

    def listed(check):
        CLAIMS[title] = (words, check)
        return check

    return listed


def gaps(a, b):
    return np.array([abs(one - other).max() for one, other in zip(a.frames, b.frames, strict=True)])


@cache
def rounded_otherwise(run, nudges=(-1, 1)):
    """Another back end's fast tier rounds in its own way, for which a nudge to a last digit stands in."""
    softenings = (run.scene.parameters.softening * (1 + nudge * 2e-7) for nudge in nudges)
    return [Run(run.scene.with_settings({"softening": one}), "fast", "", len(run.frames) - 1) for one in softenings]


def radius(run):
    return np.median(np.linalg.norm(run.frames[0], axis=0))


def passes(*runs):
    return all(run.verdict().status == "passed" for run in runs)


def ellipse_turn(run):
    """In degrees, from the planet's farthest point in its first orbit to that in its last."""
    places = np.array([complex(*(frame[:2, 1] - frame[:2, 0])) for frame in run.frames])
    first, last = (orbit[abs(orbit).argmax()] for orbit in (places[:79], places[-79:]))
    return abs(np.angle(last / first, deg=True))


def worst_drift(run):
    return run["energy_drift"].max()


@claims(
    "One program, two kinds of arithmetic", "Six stars", "left is the exact tier", "After 20 frames", "look the same"
)
def _(a, b):
    assert (a.scene.parameters.bodies, a.runner.tier, b.runner.tier, len(a.frames) - 1) == (6, "exact", "fast", 20)
    assert gaps(a, b).max() < radius(a) / 1000


@claims("The last digits differ", "float32", "not zero", "less than a thousandth", "Both runs pass")
def _(a, b):
    assert a.scene.parameters.real is np.float32 and passes(a, b)
    assert 0 < gaps(a, b)[-1] < radius(a) / 1000


@claims(
    "Chaos magnifies them",
    "exponential",
    "By frame 240",
    "thousandfold",
    "as large as the cluster",
    "both runs still pass",
)
def _(a, b):
    assert len(a.frames) - 1 == 240 and passes(a, b)
    for other in (b, *rounded_otherwise(a)):
        apart = gaps(a, other)
        assert apart[-1] > max(1000 * apart[20], radius(a))
        climb = np.log(apart[20 : np.argmax(apart > radius(a) / 10)])
        assert np.corrcoef(climb, np.arange(len(climb)))[0, 1] > 0.9


@claims("What still agrees", "different places", "one part in a thousand")
def _(a, b):
    assert gaps(a, b)[-1] > radius(a) and max(map(worst_drift, (a, b, *rounded_otherwise(a)))) < 1e-3


@claims("Exact means repeatable, not true", "both sides are exact", "float64", "part just as far")
def _(a, b):
    assert (a.runner.tier, b.runner.tier, b.scene.parameters.real) == ("exact", "exact", np.float64)
    assert gaps(a, b)[-1] > radius(a)


@claims("In a picture, it shows at the edge", "float32", "four pixels in five agree exactly", "along the set's edge")
def _(a, b):
    differ, counts = a.frames[0] != b.frames[0], a.frames[0]
    assert 0 < differ.mean() < 1 / 5
    assert [a.scene.parameters.is_double(0, tier) for tier in ("exact", "fast")] == [True, False]
    inside = counts == a.scene.parameters.iterations
    assert np.median(counts[differ]) > 2 * np.median(counts[~differ & ~inside])
    edge = Run(a.scene, "exact", "distance", 0).frames[0]
    assert np.median(edge[differ]) < np.median(edge[~differ & ~inside]) / 10


@claims("A bug looks different", "One cell", "every cell", "fails the frame")
def _(a):
    moment = STEPS["A bug looks different"].moment
    assert moment.whole and passes(a)
    for _ in plant(Request(a.scene, a.channel, tier=moment.tier, fault=moment.fault), a.runner):
        pass
    assert (verdict := a.verdict()).wrong == 1 and verdict.status == "failed"


@claims("An orbit with a known answer", "radau15", "six orbits", "one part in a million million")
def _(a):
    assert a.scene.parameters.integrator == "radau15" and int(a["time"][-1] / math.tau) == 6
    assert worst_drift(a) < 1e-12 and ellipse_turn(a) < 2 and a.verdict().accurate


@claims("The right code, and the wrong orbit", "left is Euler", "about 60 steps", "more than 10°", "inaccurate")
def _(a, b):
    assert a.scene.parameters.integrator == "euler" and round(math.tau / a.scene.parameters.dt, -1) == 60
    assert ellipse_turn(a) > 10 and (a.verdict().as_written, a.verdict().accurate) == (True, False) and passes(b)


@claims("The same work, better spent", "Leapfrog, on the right", "five times smaller", "not pile up", "still turn")
def _(a, b):
    assert b.scene.parameters.integrator == "leapfrog" and force_passes(a) == force_passes(b)
    assert worst_drift(a) > 5 * worst_drift(b)
    for run in (a, b):
        early, late = np.array_split(run["energy_drift"], 2)
        assert late.max() < 1.1 * early.max() and ellipse_turn(run) > 10


def force_passes(run):
    return run.scene.parameters.substeps * len(run.scene.parameters.method.stages)


@claims("Half the step, a quarter of the error", "twice the work", "fourfold", "not enough to pass")
def _(a, b):
    assert force_passes(b) == 2 * force_passes(a) and a["time"] == pytest.approx(b["time"])
    assert worst_drift(a) / worst_drift(b) == pytest.approx(4, rel=0.1) and b.verdict().accurate is False


@claims(
    "A higher order beats a shorter step", "24 times in a frame", "8 steps", "fifty times smaller", "only it passes"
)
def _(a, b):
    assert force_passes(a) == force_passes(b) == 24 and b.scene.parameters.substeps == 8
    assert a["time"] == pytest.approx(b["time"]) and worst_drift(a) > 50 * worst_drift(b)
    assert (a.verdict().accurate, b.verdict().accurate) == (False, True)


@claims("A close pass needs steps that adapt", "a fiftieth", "just passed", "out of the system", "comes back")
def _(a, b):
    passed = sides("A higher order beats a shorter step")[1].scene.parameters
    assert (a.scene.parameters.integrator, a.scene.parameters.dt) == (passed.integrator, passed.dt)
    watched = Run(b.scene.with_settings({"watch": "Comet"}), "exact", "", 0)
    assert 1 - watched["e"][0] == pytest.approx(1 / 50, rel=0.02)
    assert a["energy"][0] < 0 < a["energy"][-1] and a.verdict().accurate is False
    distance = np.array([np.linalg.norm(frame[:, 1] - frame[:, 0]) for frame in b.frames])
    assert distance[90:].max() == pytest.approx(distance[0], rel=0.01) and b.verdict().accurate


def true_error(run, index=-1):
    """From the pixels themselves, and not from the simulation's own sum."""
    problem, value = run.scene.parameters, run.frames[index]
    rows, columns = np.nonzero(np.isfinite(value))
    x, y = problem.in_frame(columns + 0.5, rows + 0.5)  # the unit disk is its own frame
    error = np.sqrt(np.mean((value[rows, columns] - (x**3 - 3 * x * y**2)) ** 2))
    assert error == pytest.approx(run["rms_error"][index], rel=0.02)  # which is what is plotted
    return error


def slope(run, name):
    return np.polyfit(np.log(run["walks_per_pixel"][3:]), np.log(run[name][3:]), 1)[0]


@claims("One walk from each pixel", "one walk", "about 0.6", "from −1 to 1")
def _(a):
    assert a["walks_per_pixel"][-1] == 1 and true_error(a) == pytest.approx(0.6, abs=0.05)
    assert np.nanmax(abs(a.frames[0])) == pytest.approx(1, abs=0.01)


@claims("Another seed, other noise", "16 walks", "unrelated", "about 0.15")
def _(a, b):
    assert a["walks_per_pixel"][-1] == b["walks_per_pixel"][-1] == 16
    assert [true_error(a), true_error(b)] == pytest.approx([0.15, 0.15], abs=0.01)
    between = np.sqrt(np.nanmean((a.frames[-1] - b.frames[-1]) ** 2))
    assert between == pytest.approx(math.hypot(true_error(a), true_error(b)), rel=0.05)


@claims("Four times the walks, half the error", "left has 16 walks", "right has 64", "halves")
def _(a, b):
    assert (a["walks_per_pixel"][-1], b["walks_per_pixel"][-1]) == (16, 64)
    assert true_error(a) / true_error(b) == pytest.approx(2, rel=0.05)


@claims("A straight line of slope −½", "100 walks leave a tenth", "lies on top of")
def _(a):
    assert a["walks_per_pixel"][-1] == 100 and true_error(a, 0) / true_error(a) == pytest.approx(10, rel=0.05)
    assert slope(a, "rms_error") == pytest.approx(-0.5, abs=0.02)
    assert a["rms_error"][1:] == pytest.approx(a["rms_stderr"][1:], rel=0.06)


@claims(
    "More walks cannot mend a bias",
    "three tenths of the radius",
    "above 0.1",
    "three times",
    "run inaccurate",
)
def _(a):
    assert a.scene.parameters.epsilon * 2 == 0.3 and slope(a, "rms_stderr") == pytest.approx(-0.5, abs=0.02)
    assert true_error(a) > max(0.1, 3 * a["rms_stderr"][-1], 0.9 * true_error(a, 49))
    verdict = judge(a.scene.oracle(), a.runner.evidence(sampled_cells(a.scene.parameters, 0)[::4]))
    assert verdict.as_written and verdict.accurate is False


@claims("Lower the line instead", "same 32 walks", "slope is the same", "over four times smaller")
def _(a, b):
    assert a["walks_per_pixel"][-1] == b["walks_per_pixel"][-1] == 32 and true_error(a) > 4 * true_error(b)
    assert slope(b, "rms_error") == pytest.approx(-0.5, abs=0.1)


@pytest.mark.parametrize("title", STEPS)
def test_a_step_gives_what_its_note_says(title):
    words, check = CLAIMS[title]
    assert [one for one in words if one not in STEPS[title].note] == []
    check(*sides(title))


def test_the_shipped_lessons_are_listed_as_they_read():
    for one in shipped_lessons():
        lesson = replace(read_lesson(one.path), steps=())
        assert (lesson.title, lesson.description) == (one.title, one.description) and one.thumbnail in catalogue()
