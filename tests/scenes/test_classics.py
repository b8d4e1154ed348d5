"""The classic workloads' published numbers."""

import numpy as np
import pytest

from simloupe.conformance.primitives import PHILOX_VECTORS
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.portable import fill, philox, sincos
from simloupe.verify.sampling import standard_cells
from support import DISK, MANDELBROT, RAYMARCH, WALKS, computed, small

tiers = pytest.mark.parametrize("tier", ["exact", "fast"])


def test_fill():
    assert fill([0, 1, 2]).tolist() == np.float32([-0.2214331, -0.13072938, -0.04002559]).tolist()


def test_host_philox_passes_the_published_vectors():
    for vector in PHILOX_VECTORS.tolist():
        assert [int(word) for word in philox(tuple(vector[:4]), tuple(vector[4:6]))] == vector[6:]


def test_host_sine_and_cosine_agree_with_the_library():
    angles = np.random.default_rng(0).uniform(-1e7, 1e7, 100_000)
    assert np.abs(np.array(sincos(angles)) - [np.sin(angles), np.cos(angles)]).max() < 4e-16


def test_standard_cells():
    def splitmix64(state):
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        state = (state ^ state >> 27) * 0x94D049BB133111EB % 2**64
        return state ^ state >> 31

    assert splitmix64(0) == 0xE220A8397B1DCDAF
    assert standard_cells(1000).tolist() == [0, 999, 500, 333, 666, *(splitmix64(k + 1000) % 1000 for k in range(251))]


@tiers
def test_the_disks_first_body(tier):
    disk = computed(open_scene(DISK), 0, tier)
    assert disk.read("position")[:, 1] == pytest.approx([-0.0944114, -0.0065365, 0.0864886], abs=1e-7)
    assert disk.read("acceleration")[:, 1] == pytest.approx([2044.39, 143.645, -1872.52], rel=1e-5)


@pytest.mark.parametrize(("index", "total"), [(0, 82_069_124), (3, 99_905_665), (10, 133_851_065)])
def test_mandelbrot_counts(index, total):
    runner = computed(open_scene(MANDELBROT), index, channels=["count"])
    assert runner.read("count").sum(dtype=np.int64) == runner.diagnostics()["count_sum"] == total


@tiers
def test_raymarch_depth_and_sky(tier):
    runner = computed(open_scene(RAYMARCH), 0, tier)
    depth, shade = runner.read("depth"), runner.read("shade")
    assert depth[512, 512] == pytest.approx(5.0195, abs=1e-4)
    assert np.array_equal(shade == 0, depth >= 24)
    assert shade.min() == 0 and shade.max() <= 1


@tiers
def test_the_first_walks(tier):
    walks = computed(small(WALKS), 0, tier)
    assert walks.read("steps")[:4].tolist() == [5, 2, 6, 6]
    assert walks.read("value")[:4] == pytest.approx([0.98901, -0.54315, 0.27469, -0.99697], abs=2e-5)


def test_starts_follow_the_generator_across_its_jumps():
    scene, state, draws = small(WALKS).parameters, 0x00C0FFEEDEADBEEF, []
    for _ in range(2 * scene.walks):
        state ^= state << 13 & 2**64 - 1
        state ^= state >> 7
        state ^= state << 17 & 2**64 - 1
        draws.append((state >> 40) / 2**24)
    expected = 0.9 * np.sqrt(draws[::2]) * np.exp(2j * np.pi * np.array(draws[1::2]))
    assert np.abs(scene.starts() - [expected.real, expected.imag]).max() < 1e-6
