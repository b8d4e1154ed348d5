"""Cases for control flow, random numbers, and each primitive that Simloupe's kernels use."""

import numpy as np

from simloupe.conformance.harness import SIZE, CaseUnsupportedError, output_of, require_equal, uniform_numbers
from simloupe.kernels import device, picture, primitives, probes, sorting
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.nbody.painting import bloom, splat
from simloupe.kernels.tiers import EXACT, Tier
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import philox

Checked = tuple[str, Numbers | None]
# Counter, key and result: the known-answer vectors of Random123 (D. E. Shaw Research, BSD-3-Clause).
PHILOX_VECTORS = np.array(
    [
        [0, 0, 0, 0, 0, 0, 0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8],
        [*[0xFFFFFFFF] * 6, 0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD],
        [
            *(0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0),
            *(0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ],
    ],
    np.uint32,
)
_WIDTH, _HEIGHT = 37, 23


def _singles(low: float, high: float, stream: int, count: int = SIZE) -> Numbers:
    return uniform_numbers(low, high, stream, count).astype(np.float32)


def _image() -> Numbers:
    return _singles(0, 1, 1, _HEIGHT * _WIDTH * 3).reshape(_HEIGHT, _WIDTH, 3)


def loops(tier: Tier) -> Checked:
    got = output_of(lambda out: tier.launch(probes.collatz_steps, out, SIZE), SIZE, np.int32)
    values, steps = np.arange(1, SIZE + 1), np.zeros(SIZE, int)
    while (going := values != 1).any():
        values, steps = np.where(going, np.where(values % 2, 3 * values + 1, values // 2), 1), steps + going
    return require_equal(got, steps), got


def philox_words(tier: Tier) -> Checked:
    random = uniform_numbers(0, 2**32, 1, 6 * SIZE).astype(np.uint32).reshape(-1, 6)
    inputs = np.vstack([PHILOX_VECTORS[:, :6], random])
    expected = np.vstack([PHILOX_VECTORS[:, 6:], np.transpose(philox(tuple(random.T[:4]), tuple(random.T[4:])))])
    given = DeviceArray.of(inputs)
    got = output_of(lambda out: tier.launch(probes.philox_words, given, out, len(inputs)), expected.size, np.uint32)
    return require_equal(got, expected) + ", the published vectors among them", got


def reduction(tier: Tier) -> Checked:
    values = np.floor(_singles(-1e7, 1.6e7, 1, 50 * SIZE))
    values[7] = np.nan
    given = DeviceArray.of(values)
    got = output_of(lambda out: EXACT.launch(primitives.total, given, 3, len(values) - 5, out), 1, np.int64)
    return require_equal(got, int(np.nansum(values[3:-2], dtype=float))), got


def gather(tier: Tier) -> Checked:
    values, cells = _singles(-1, 1, 1), uniform_numbers(0, SIZE - 5, 2).astype(np.int32)
    given, places = DeviceArray.of(values), DeviceArray.of(cells)
    got = output_of(lambda out: EXACT.launch(primitives.gather, given, 5, places, out, SIZE), SIZE, np.float32)
    return require_equal(got, values[5 + cells]), got


def histogram(tier: Tier) -> Checked:
    values, bins, size = _singles(-1, 1, 1), uniform_numbers(0, 13, 2).astype(np.int32), 13
    given, places, sums = DeviceArray.of(values), DeviceArray.of(bins), DeviceArray.of(np.full(2 * size, 99))
    got = output_of(
        lambda out: EXACT.launch(primitives.bin_means, given, 0, places, SIZE, sums, out, size), size, np.float32
    )
    require_equal(sums.read()[size:], np.bincount(bins))
    return require_equal(got, np.bincount(bins, values) / np.bincount(bins), 0.5 / primitives.BIN_UNIT), None


def scan(tier: Tier) -> Checked:
    values = uniform_numbers(-1000, 1000, 1, 70 * SIZE).astype(np.int32)

    def launch(out: DeviceArray) -> None:
        out.write(values)
        sorting.Scan(len(values))(out)

    got = output_of(launch, len(values), np.int32)
    return require_equal(got, np.cumsum(values) - values), got


def sort(tier: Tier) -> Checked:
    """Keys use all 64 bits and each comes about 35 times, so the order of their values shows stability."""
    high, low = (uniform_numbers(0, 2**32, stream).astype(np.uint64) for stream in (1, 2))
    keys = (high << 32 | low)[uniform_numbers(0, SIZE, 3, 35 * SIZE).astype(int)]
    sorter = sorting.RadixSort(len(keys))
    sorter.keys.write(keys)
    sorter.values.write(np.arange(len(keys)))
    sorter()
    require_equal(sorter.keys.read(), np.sort(keys))
    got = sorter.values.read()
    return require_equal(got, np.argsort(keys, kind="stable")), got


def scatter_add(tier: Tier) -> Checked:
    """Many splats, each narrower than a pixel and at a pixel's centre, land on few pixels."""
    side, count = 4, 20 * SIZE
    column, row = (np.floor(uniform_numbers(0, side, stream, count)) for stream in (1, 2))
    points = DeviceArray.of(np.array([(column + 0.5) / side, (row + 0.5) / side, np.ones(count)], np.float32))
    lights, camera = DeviceArray.of(np.ones(4 * count, np.float32)), DeviceArray.of(np.eye(3, 4, dtype=np.float32))
    brush = {"size": (side, side), "corner": (0, 0), "extent": (side, side), "radius": 0.5, "gain": 4096.0}
    got = output_of(
        lambda out: tier.launch(splat.splat, points, 0, lights, count, camera, out, brush),
        3 * side**2,
        np.uint32,
        True,
    )
    return require_equal(got, np.bincount((row * side + column).astype(int)).repeat(3) * 4096), got


def grid_sampling(tier: Tier) -> Checked:
    image, x, y = _image(), _singles(-2, _WIDTH + 2, 2), _singles(-2, _HEIGHT + 2, 3)
    given, places = DeviceArray.of(image), DeviceArray.of(np.column_stack([x, y]))
    got = output_of(
        lambda out: tier.launch(probes.grid_samples, given, _WIDTH, _HEIGHT, places, out, SIZE), 3 * SIZE, np.float32
    )
    across, down = (
        np.maximum(1 - np.abs(np.clip(place, 0, size - 1)[:, None] - np.arange(size)), 0)
        for place, size in ((x, _WIDTH), (y, _HEIGHT))
    )
    return require_equal(got, np.einsum("sr,sc,rck->sk", down, across, image), 1e-6), None


def blur(tier: Tier) -> Checked:
    image, weights = _image(), _singles(0, 0.1, 2, 2 * bloom.BLUR_REACH + 1)
    given, taps, between = DeviceArray.of(image), DeviceArray.of(weights), DeviceArray(image.size)
    tier.launch(bloom.blur, given, between, taps, (_WIDTH, _HEIGHT), 1)
    got = output_of(
        lambda out: tier.launch(bloom.blur, between, out, taps, (_WIDTH, _HEIGHT), 0), image.size, np.float32
    )
    for axis in (1, 0):
        image = np.apply_along_axis(np.correlate, axis, image.astype(float), weights, "same")
    return require_equal(got, image, 1e-6), None


def resize(tier: Tier) -> Checked:
    image = uniform_numbers(0, 256, 1, 9 * _HEIGHT * _WIDTH * 4).astype(np.uint8).reshape(_HEIGHT, 3, _WIDTH, 3, 4)
    image[..., 3] = 255
    given, crop = DeviceArray.of(image.ravel().view(np.uint32)), {"corner": (0, 0), "step": (3, 3), "taps": 3}
    got = output_of(
        lambda out: EXACT.launch(picture.resize, given, 3 * _WIDTH, 3 * _HEIGHT, out, _WIDTH, _HEIGHT, crop),
        _WIDTH * _HEIGHT,
        np.uint32,
    )
    return require_equal(got.view(np.uint8), image.mean(axis=(1, 3)).round()), got


def shared_memory(tier: Tier) -> Checked:
    if not device.current().is_cuda:
        raise CaseUnsupportedError("the CPU has no blocks; its kernels use vector lanes")
    values = _singles(-1, 1, 1, 1024)
    given = DeviceArray.of(values)
    got = output_of(lambda out: tier.launch(probes.reverse_in_blocks, given, out, SIZE), SIZE, np.float32)
    return require_equal(got, values.reshape(-1, 64)[:, ::-1].ravel()[:SIZE]), None
