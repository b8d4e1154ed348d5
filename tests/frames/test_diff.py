import json
import math

import numpy as np
import pytest

import simloupe
from simloupe.verify import differences
from support import MANDELBROT, small_arguments


def stacks(folder, a, b):
    np.save(folder / "a.npy", a), np.save(folder / "b.npy", b)
    return folder / "a.npy", folder / "b.npy"


def stepped(value, steps):
    for _ in range(steps):
        value = np.nextafter(value, type(value)(np.inf))
    return value


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_the_first_and_the_worst_are_found_in_ulps_too(cli, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(differences, "_CELLS_AT_ONCE", 7)
    a = np.ones((5, 6, 10), kind)
    a[0, 0, :3], a[3, 2, 2], a[4, 5, 9] = (np.nan, np.inf, 0.0), 1000, -np.finfo(kind).smallest_subnormal
    b = a.copy()
    b[0, 0, 2] = -0.0
    for cell, steps in {(1, 4, 7): 1, (1, 5, 0): 2, (3, 2, 2): 3, (4, 5, 9): 9}.items():
        b[cell] = stepped(a[cell], steps)
    ran = cli("diff", *stacks(tmp_path, a, b), "--json")
    found = json.loads(ran.out)
    assert (ran.status, found["agree"], found["differing_frames"], found["differing_cells"]) == (1, False, [1, 3, 4], 4)
    apart = float(np.finfo(kind).eps)
    assert found["first"] == {"frame": 1, "cell": [4, 7], "a": 1, "b": 1 + apart, "difference": apart, "ulps": 1}
    assert [found["worst"][key] for key in ("frame", "cell", "ulps")] == [3, [2, 2], 3]
    assert [found["worst_in_ulps"][key] for key in ("frame", "cell", "ulps")] == [4, [5, 9], 9]
    same = cli("diff", *stacks(tmp_path, a, a), "--json")
    assert same.status == 0 and json.loads(same.out)["first"] is None


@pytest.mark.parametrize("kinds", [("f4", "f4"), ("f8", "f4"), ("i2", "f8"), ("u1", "u1")])
def test_tolerances_are_those_of_numpys_isclose(kinds):
    random = np.random.default_rng(0)
    a = random.uniform(5, 100, (3, 20, 20))
    a, b = a.astype(kinds[0]), (a + random.normal(size=a.shape)).astype(kinds[1])
    for atol, rtol in [(0, 0), (1.5, 0), (0, 0.02), (0.5, 0.01), (9, 0)]:
        far = ~np.isclose(a.astype(float), b.astype(float), rtol, atol)
        found = simloupe.diff(a, b, atol=atol, rtol=rtol)
        assert (found.differing_cells, bool(found)) == (far.sum(), not far.any())
        assert not far.any() or (found.first.frame, *found.first.cell) == tuple(np.argwhere(far)[0])
    assert found.worst.difference == np.abs(a.astype(float) - b).max() and "within the tolerance" in str(found)


@pytest.mark.parametrize(("a", "b"), [(np.nan, 1), (1, np.inf), (np.inf, -np.inf), (np.inf, np.nan), (1e308, -1e308)])
def test_no_tolerance_excuses_what_is_not_finite(cli, tmp_path, a, b):
    ran = cli("diff", *stacks(tmp_path, [[1.0, a]], [[1.0, b]]), "--json", "--atol", 1e300, "--rtol", 0.5)
    first = json.loads(ran.out, parse_constant=pytest.fail)["first"]
    assert ran.status == 1 and np.array_equal([float(first["a"]), float(first["b"])], [a, b], equal_nan=True)
    assert float(first["difference"]) == math.inf


def test_large_integers_keep_their_last_bit():
    found = simloupe.diff(np.array([2**63 + 1], "u8"), np.array([2**63], "u8"))
    assert (found.first.a, found.first.difference, found.first.ulps) == (2**63 + 1, 1, 1)


def test_unequal_shapes_and_counts_are_named(cli, tmp_path):
    a = np.ones((5, 6, 10))
    ran = cli("diff", *stacks(tmp_path, a, a.transpose(0, 2, 1)))
    assert ran.status == 2 and "(6, 10), and those of B (10, 6). One may be transposed" in ran.err
    ran = cli("diff", *stacks(tmp_path, a, a[:3]))
    assert ran.status == 1 and "A has 5 frames and B has 3" in ran.out
    assert cli("diff", *stacks(tmp_path, a, a[..., None])).status == 0
    assert cli("diff", *stacks(tmp_path, a, a), "--atol", -1).status == 2


def test_a_dump_is_compared_as_it_is_stored(cli, tmp_path):
    out = tmp_path / "out"
    assert cli("dump", *small_arguments(MANDELBROT), "--frames", 3, "--dir", out, "--verify", "off").status == 0
    np.save(copy := tmp_path / "copy.npy", simloupe.load(out)[:])
    assert cli("diff", out / f"{MANDELBROT}.json", copy).status == 0
    np.memmap(out / f"{MANDELBROT}-f0001.f32", "<f4")[5] = -1
    (out / f"{MANDELBROT}-f0002.f32").unlink()
    ran = cli("diff", out, copy)
    assert (
        ran.status == 1
        and "first and worst: frame 1, cell [0, 5]: -1.0 against" in ran.out
        and "f0002.f32 is missing" in ran.out
    )
