"""The tensor workloads against their definitions, written out on whole arrays."""

import hashlib
import json
from functools import partial

import numpy as np
import pytest

import simloupe
from simloupe.scenes.portable import fill
from support import computed, small, whole_verdict

ROWS, COLUMNS = 43, 301
# Made by the release of format 1, at widths for which a card has kernels of their own.
DIGESTS = {(512, 5): "fd5a39c40f5b1841", (8192, 2): "67a4d07da601e978", (4, 1): "4c44e0c08ed4ea41"}


def warped(x, gamma, beta):
    ca, sa = np.cos(0.35) / 1.15, np.sin(0.35) / 1.15
    row, column = np.indices(x.shape) - (np.array(x.shape)[:, None, None] - 1) / 2
    across, down = column * ca + row * sa + (COLUMNS - 1) / 2, row * ca - column * sa + (ROWS - 1) / 2
    tents = [
        np.maximum(1 - np.abs(np.clip(place, 0, size - 1)[..., None] - np.arange(size)), 0)
        for place, size in ((down, ROWS), (across, COLUMNS))
    ]
    return np.einsum("ijr,ijc,rc->ij", *tents, x, optimize=True)


def stencil(x, gamma, beta):
    padded = np.pad(x, 1)
    return (padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]) / 4


mean = partial(np.mean, axis=1, keepdims=True)
DEFINITIONS = {
    "softmax_f32_4096x4096": lambda x, gamma, beta: np.exp(x) / mean(np.exp(x)) / COLUMNS,
    "layernorm_f32_4096x4096": lambda x, gamma, beta: (x - mean(x)) / np.sqrt(x.var(1)[:, None] + 1e-5) * gamma + beta,
    "rmsnorm_f32_4096x4096": lambda x, gamma, beta: x / np.sqrt(mean(x * x) + 1e-5) * gamma,
    "stencil5_f32_4096x4096": stencil,
    "warp2d_f32_2048x2048": warped,
}


def defined(name):
    *x, gamma, beta = fill(np.arange((ROWS + 2) * COLUMNS)).astype(float).reshape(-1, COLUMNS)
    return DEFINITIONS[name](np.array(x), gamma, beta)


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_frame_is_its_definition(name):
    expected = defined(name)
    assert np.abs(computed(small(name), 0).read("value") - expected).max() < 1e-4 * np.abs(expected).max()


@pytest.mark.parametrize(("width", "height"), DIGESTS)
def test_rows_of_round_lengths_keep_their_released_bytes(width, height):
    frames = [computed(small(name, width=width, height=height), 0).read("value") for name in DEFINITIONS]
    assert hashlib.sha256(np.stack(frames)).hexdigest()[:16] == DIGESTS[width, height]


def test_the_chain_is_its_definition_and_has_the_classic_header():
    value = given = fill(np.arange(5003)).astype(float)
    for _ in range(4):
        value = np.tanh(value**2 + given)
    scene = small("ewchain_f32_16m")
    assert computed(scene, 0).read("value") == pytest.approx(value, abs=1e-6)
    assert [scene.parameters.header("value")[key] for key in "mn"] == [1, 1]
    assert scene.parameters.from_header({"m": 1, "n": 1}) == ({}, "value")


@pytest.mark.parametrize("name", DEFINITIONS)
def test_another_programs_dump_is_verified(cli, tmp_path, name):
    about = {"workload": name, "kind": small(name).model.kind, "m": ROWS, "n": COLUMNS, "frames": 1, "dt": 0}
    (tmp_path / f"{name}.json").write_text(json.dumps(about | {"substeps": 1, "layout": "row-major"}))
    defined(name).astype("<f4").tofile(tmp_path / f"{name}-f0000.f32")
    assert cli("verify", tmp_path).status == 0 and simloupe.load(tmp_path)[0].shape == (ROWS, COLUMNS)
    (defined(name) * 1.03).astype("<f4").tofile(tmp_path / f"{name}-f0000.f32")
    assert cli("verify", tmp_path).status == 1


def test_a_sample_variance_is_rejected():
    scene = small("layernorm_f32_4096x4096", width=4096, height=3)
    runner = computed(scene, 0)
    beta = fill(np.arange(4 * 4096, 5 * 4096))
    assert whole_verdict(scene, runner).passed
    unbiased = (runner.read("value") - beta) * np.sqrt(4095 / 4096) + beta
    assert not whole_verdict(scene, runner, value=unbiased).passed
