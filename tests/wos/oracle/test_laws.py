"""The laws that take no walk, and the extremes that they and the error bars rest on."""

from dataclasses import replace

import numpy as np
import pytest
from wos.known import CASES, SQUARE, problem

from simloupe.scenes.expressions import formula
from simloupe.scenes.expressions.intervals import enclosure
from simloupe.scenes.wos.oracle.extremes import extremes_of
from simloupe.scenes.wos.oracle.laws import mean_value_laws
from support import computed, small, whole_verdict

# A wall that follows no axis, far from the origin, with u = 3 + a closed form in the height d over it.
TILTED = {"polygons": [[[100, 0], [108, 6], [105, 10], [97, 4]]], "width": 60, "height": 60}
TILTED |= {"neumann_where": "4*y - 3*(x - 100) < 0.01"}
CLOSED_FORMS = {
    "source": ({"source": 0.5}, "3 - d*d/4"),
    "absorption": ({"absorption": 0.25}, "3*cosh(d/2)"),
    "neumann": ({"neumann": 2}, "3 - 2*d + d*d - s*s"),
    "all three": ({"source": 1, "absorption": 0.25, "neumann": 2}, "4 + 4*exp(-d/2) + exp(s/2)/9"),
}


def breaches(settings, solution):
    """Of the true values, with no noise, as shares of what is allowed."""
    scene = problem(**TILTED, **settings).parameters
    points = np.stack(np.meshgrid(*scene.centres())).reshape(2, -1)
    x, y = scene.boundary.outline.placed(points.T).T
    d, s = 0.8 * y - 0.6 * (x - 100), 0.8 * (x - 100) + 0.6 * y
    inside, walks = (d > 0) & (d < 5) & (s > 0) & (s < 10), 10**12
    u = formula(solution, ("d", "s"))(d, s)[inside]
    laws = mean_value_laws(scene, points[:, inside], np.stack([u, u * u]) * walks, walks, 0)
    assert len(laws) == 2
    return max(law.value / law.limit for law in laws)


@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_closed_forms_keep_the_mean_value_property_and_no_term_may_be_off_by_a_fortieth(name):
    settings, solution = CLOSED_FORMS[name]
    assert breaches(settings, solution) < 0.1
    for key, value in settings.items():
        assert breaches(settings | {key: 1.025 * value}, solution) > 1


@pytest.mark.parametrize("name", ["square", "Motz, left", "screened, Dirichlet", "screened, mixed"])
def test_true_walks_keep_the_laws(name):
    scene = CASES[name].scene.with_settings({"width": 44, "height": 44, "walks_per_frame": 16})
    laws = scene.oracle().laws(computed(scene, 0).evidence(np.arange(300, 400)))
    assert any("mean value" in law.name for law in laws) and all(law.holds for law in laws)


def test_a_source_that_few_walks_find_raises_no_alarm():
    scene = problem(polygons=[SQUARE], source="1e6*(hypot(x - 0.45, y - 0.5) < 0.002)", width=40, height=40)
    laws = scene.oracle().laws(computed(scene, 3).evidence(np.arange(1600)))
    assert len(laws) > 1 and all(law.holds for law in laws)


def test_totals_that_went_wrong_long_ago_break_a_law():
    scene = CASES["square"].scene.with_settings({"width": 24, "height": 24, "walks_per_frame": 128})
    evidence = computed(scene, 3).evidence(np.arange(4))
    cells, totals = evidence.context["survey"]
    halved = replace(evidence, context=evidence.context | {"survey": (cells, totals / [[2], [4], [1]])})
    assert [all(law.holds for law in scene.oracle().laws(one)) for one in (evidence, halved)] == [True, False]


def test_the_laws_hold_a_caches_whole_walks_and_its_pixels():
    shared = {"mean_value_cache": True, "cache_points": 300, "width": 44, "height": 44, "walks_per_frame": 64}
    scene = CASES["square"].scene.with_settings(shared)
    evidence = computed(scene, 7).evidence(np.arange(4))
    (cells, totals), (whole, walks) = evidence.context["survey"], evidence.context["cache_totals"]
    wrong = {"survey": (cells, totals / [[2], [4], [1]]), "cache_totals": (whole / [[2], [4]], walks)}
    assert all(law.holds for law in scene.oracle().laws(evidence))
    for key, value in wrong.items():
        laws = scene.oracle().laws(replace(evidence, context=evidence.context | {key: value}))
        assert [law.name.startswith("in the cache") for law in laws if not law.holds] == [key != "survey"]


@pytest.mark.parametrize("scene", [small("wos_f32_1m"), small("wos_disk"), small("wos_heat_sink", width=12, height=8)])
def test_many_capped_walks_make_a_frame_inaccurate_and_the_remedy_works(scene):
    short = scene.with_settings({"cap": 6})
    verdict = whole_verdict(short, computed(short, 0))
    assert (verdict.as_written, verdict.accurate) == (True, False) and "capped" in verdict.reason
    mended = scene.with_settings({"cap": int(verdict.remedy.split()[4].strip(","))})
    assert whole_verdict(mended, computed(mended, 0)).accurate


@pytest.mark.parametrize(
    "text",
    [
        "x*x - x*y + abs(y) / (x - 0.3)",
        "sin(5*x) * cos(7*y) + tan(x)",
        "x**3 - y**2 + x**-2 + abs(x)**y + y**0.5",
        "exp(x) - log(y) * tanh(x) + sqrt(y)",
        "atan2(y, x) + floor(3*x) - min(x, y) * max(x, 0.2)",
        "where(x < y, 5, x) + (x >= 0.5) - (floor(y) == 0) + (x > 0 and y > 0)",
    ],
)
def test_intervals_hold_every_value_and_close_in_on_it(text):
    random, one = np.random.default_rng(0), formula(text)
    low, sides = random.uniform(-2, 2, (2000, 2)), 10 ** random.uniform(-3, 0.5, (2000, 2))
    least, most = enclosure(one, low, low + sides)
    values = one(*(low + sides * random.uniform(size=(40, 2000, 2))).transpose(2, 0, 1))
    assert not ((values < least - 1e-9) | (values > most + 1e-9)).any()
    defined = low[np.isfinite(one(*low.T))]
    assert np.allclose(enclosure(one, defined, defined + 1e-12), one(*defined.T))


def test_extremes_find_a_speck_and_ignore_what_lies_outside():
    washer = {"circles": [[0, 0, 1], [0, 0, 0.9]], "source": "1/(x*x + y*y)"}
    found = extremes_of(problem(**washer, dirichlet="7*(hypot(x - 1, y) < 1e-4)").parameters)
    assert found.dirichlet == (0, 7, True) and found.source.proven
    assert 0.9 < found.source.low <= 1 and 1 / 0.81 <= found.source.high < 1.35
    assert 7 + 0.05**2 / 2 < found.swing < 7 + 0.07**2
    singular = extremes_of(problem(source="1/hypot(x, y)").parameters)
    assert not singular.source.proven and 1e3 < singular.swing < np.inf
