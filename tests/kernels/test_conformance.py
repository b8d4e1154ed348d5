import threading
import weakref

import numpy as np
import pytest
import taichi as ti

from simloupe.conformance import arithmetic, harness, suite
from simloupe.kernels import device, probes
from simloupe.kernels.annotations import Array, Static
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import EXACT


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize("name", suite.cases())
def test_case(name, tier):
    result = suite.run_case(name, suite.cases()[name], tier)
    supported = name != "shared memory" or device.current().is_cuda
    assert result.status == ("verified" if supported else "unsupported"), result.detail


def test_a_product_with_the_reciprocal_does_not_pass_for_exact_division(monkeypatch):
    @ti.kernel
    def by_reciprocal(name: Static, a: Array, b: Array, out: Array, count: Static):
        for at in range(count):
            out[at] = a[at] * (1 / b[at])

    monkeypatch.setattr(probes, "elementwise", by_reciprocal)
    result = suite.run_case("div", suite.cases()["div float32"], "exact")
    assert result.status == "failed"
    assert "ulp" in result.detail


@pytest.mark.parametrize(("written", "complaint"), [(9, "unwritten"), (11, "past the end")])
def test_poison_and_guards_catch_a_wrong_extent(written, complaint):
    with pytest.raises(harness.CaseFailedError, match=complaint):
        harness.output_of(lambda out: EXACT.launch(probes.collatz_steps, out, written), 10, np.int32)


def test_every_angle_of_a_walk_has_the_correctly_rounded_sine_and_cosine():
    angles = np.arange(1 << 24, dtype=np.float32) * np.float32(2**-24) * np.float32(2 * np.pi)
    given, out = DeviceArray.of(angles), DeviceArray(len(angles))
    for name, reference in (("sin", np.sin), ("cos", np.cos)):
        EXACT.launch(probes.elementwise, name, given, given, out, len(angles))
        assert np.array_equal(out.read(), reference(angles.astype(float)).astype(np.float32))


def test_the_listed_operations_are_all_covered():
    wanted = "add sub mul div min max pow neg abs exp log sqrt sin cos tanh floor round trunc"
    assert list(arithmetic.OPERATIONS) == wanted.split()


def test_starting_the_device_leaves_the_callers_subnormals_alone():
    device.start()
    assert np.array([1e-38], np.float32) / 4 > 0


def test_an_array_dropped_on_another_thread_is_freed_on_the_devices():
    arrays, freed_on = [DeviceArray(4, np.int16)], []
    EXACT.launch(probes.collatz_steps, arrays[0], 4)  # a new variant, so the compiler sees this array
    weakref.finalize(arrays[0].ndarray, lambda: freed_on.append(threading.current_thread()))
    dropper = threading.Thread(target=arrays.clear)
    dropper.start()
    dropper.join()
    DeviceArray(4)
    assert freed_on == [threading.current_thread()]


def test_a_copy_outside_an_array_is_refused():
    with pytest.raises(IndexError):
        DeviceArray(4).write(np.zeros(3), first=2)
