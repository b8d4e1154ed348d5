"""The spans of sliders, held to each parameter's own validation."""

import math

import pytest

import simloupe
from simloupe.scenes.files.registry import presets
from simloupe.scenes.script.interface import parameters_of
from simloupe.scenes.settings.declared import declared
from simloupe.ui.controls.track import Track, track_for

# Numbers whose scale only the user knows.
UNBOUNDED = {"x.low", "x.high", "y.low", "y.high", "look.low", "look.high"}
WORK = {"bodies", "width", "height", "substeps", "iterations", "walks", "walks_per_frame", "values", "light.samples"}


@pytest.mark.parametrize("name", presets())
def test_every_number_slides_within_its_range_and_no_count_slides_far(name):
    parameters = presets()[name].for_preview("cuda").parameters
    entries = {entry.key: entry for entry in declared(parameters)}
    assert set(parameters.featured) <= entries.keys() and len(parameters.featured) <= 9
    assert parameters.featured or len(entries) <= 9
    for key, entry in entries.items():
        if entry.type not in (int, float) or entry.is_fixed or key in UNBOUNDED:
            continue
        track, (least, most) = track_for(entry), (*entry.limits, math.inf)[:2]
        assert least <= track.stops[0] < track.stops[-1] <= most, key
        assert list(track.stops) == sorted(set(track.stops)) and list(track.shares) == sorted(set(track.shares)), key
        assert (track.shares[0], track.shares[-1]) == (0, pytest.approx(1)), key
        assert entry.type is float or all(isinstance(stop, int) for stop in track.stops), key
        assert track.holds(entry.value) or key == "seed", key
        if key in WORK:
            assert track.stops[-1] <= max(16, entry.value * (2 if key == "bodies" else 8)), key


def test_a_users_own_ranges_give_sliders_that_suit_them():
    class Mine(simloupe.Simulation):
        share: float = simloupe.parameter(0.25, "", 0, 1)
        viscosity: float = simloupe.parameter(0.01, "", 1e-4, 1)
        rows: int = simloupe.parameter(270, "", 9, 100_000)
        sides: int = simloupe.parameter(5, "", 3, 8)
        plain: float = 2.0
        vast: float = simloupe.parameter(3.0, "", 0, 1e30)

    tracks = {entry.key: track_for(entry) for entry in declared(parameters_of(Mine, {}))}
    halfway = {key: track.stops[track.stop_at(0.5)] for key, track in tracks.items() if track}
    assert (halfway["share"], halfway["viscosity"]) == (0.5, 0.01) and tracks["plain"] is None
    assert tracks["sides"].stops == (3, 4, 5, 6, 7, 8)
    assert tracks["rows"].stops[-1] == 1080 and 270 in tracks["rows"].stops
    assert tracks["vast"].stops[0] == 0 and tracks["vast"].stops[-1] == 30


def test_stops_are_round_and_not_too_many():
    assert Track.linear(-0.3, 0.3, 0.1).stops == (-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3)
    assert len(Track.linear(0, 1, 1e-6).stops) == 10_001
