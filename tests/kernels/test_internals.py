"""A test for each private part of Taichi that kernels/internals.py uses. After an upgrade, they name what broke."""

import ast
import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import taichi as ti

import simloupe.kernels
from simloupe.kernels import device, internals
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.tiers import EXACT, FAST

Table = ti.types.ndarray()
# What is replaced while a kernel compiles, with the parameters that the replacement takes for granted.
REPLACED = {
    "ops:_unary_operation": "taichi_op python_op a",
    "ops:_binary_operation": "taichi_op python_op a b",
    "ast.ast_transformer:ASTTransformer.build_BoolOp": "ctx node",
    "ast.ast_transformer:ASTTransformer.build_IfExp": "ctx node",
    "ast.ast_transformer_utils:ASTTransformerContext.get_pos_info": "self node",
    "kernel_arguments:decl_struct_arg": "structtype name arg_depth",
    "kernel_impl:Kernel.ensure_compiled": "self args",
    "kernel_impl:Kernel.materialize": "self key args arg_features",
    "kernel_impl:getsourcelines": "obj",
    "kernel_impl:getsourcefile": "obj",
}


@pytest.fixture(autouse=True)
def started():
    device.start()


def run(kernel, *arguments, tier=EXACT, size=1, dtype=np.float32):
    tier.launch(kernel, out := DeviceArray(size, dtype), *arguments)
    return out.read().tolist()


def test_no_other_module_reaches_into_taichi():
    private = re.compile(r"\b(ti|taichi)\.(lang|_\w+)|\._primal\b|_is_wrapped_kernel|\.ptr\b")
    files = Path(simloupe.kernels.__file__).parent.rglob("*.py")
    assert [path.name for path in files if private.search(path.read_text("utf-8"))] == ["internals.py"]


@pytest.mark.parametrize("name", REPLACED)
def test_a_replaced_function_keeps_its_name_and_parameters(name):
    assert " ".join(inspect.signature(pkgutil.resolve_name(f"taichi.lang.{name}")).parameters) == REPLACED[name]


@pytest.mark.parametrize(
    ("name", "operate"),
    [
        ("mul", lambda x: x * x),
        ("truediv", lambda x: x / x),
        ("floordiv", lambda x: x // x),
        ("python_mod", lambda x: x % x),
        ("pow", lambda x: x**x),
        ("atan2", lambda x: ti.atan2(x, x)),
        *(
            (name, getattr(ti, name))
            for name in ("sqrt", "rsqrt", "sin", "cos", "tan", "asin", "acos", "exp", "log", "tanh")
        ),
    ],
)
def test_an_operation_reaches_its_rule(name, operate):
    operate = internals.compile_time(lambda x, operate=operate: operate(x))

    @ti.kernel
    def kernel(x: float) -> float:
        return operate(x)

    with internals.compiling(name, False), internals.following({name: lambda _, x, *__: x + 40}):
        assert kernel(2) == 42


def test_each_variant_of_a_kernel_is_compiled_apart():
    @ti.kernel
    def kernel(x: float) -> float:
        return ti.sqrt(x)

    for added in (1, 2):
        with internals.compiling(added, False), internals.following({"sqrt": lambda _, x, added=added: x + added}):
            assert kernel(9) == 9 + added
    assert kernel(9) == 3


def test_the_type_and_shape_of_an_expression_are_known():
    seen = []
    note = internals.compile_time(lambda x: seen.append((internals.type_of(x), internals.is_vector(x))))

    @ti.kernel
    def kernel(out: Table):
        note(out[0] + 1)
        note(ti.Vector([1, 2]))

    run(kernel, dtype=np.float64)
    assert seen == [(ti.f64, False), (ti.i32, True)]


def test_a_variable_can_be_made_from_python():
    held = internals.compile_time(lambda x: (made := internals.held(x)) + made)

    @ti.kernel
    def kernel(out: Table):
        out[1] = held(ti.atomic_add(out[0], 1) + 1)

    assert run(kernel, size=2) == [1, 2]


def test_a_local_array_can_be_left_uninitialised():
    @ti.func
    def fill(table: ti.template(), at):
        table[1, at] = 7.0
        return table[1, at]

    @ti.kernel
    def kernel(out: Table, at: int):
        out[0] = fill(internals.uninitialised(ti.f32, 2, 3), at)

    assert run(kernel, 2) == [7]


def test_a_threads_number_can_be_read_outside_a_loop():
    number = internals.compile_time(lambda: internals.thread_number())

    @ti.kernel
    def kernel(out: Table):
        out[0] = number() + 5

    assert run(kernel) == [5]


@pytest.mark.parametrize("tier", [EXACT, FAST], ids=["division", "the approximate root"])
def test_bitcode_links_into_a_kernel(tier):
    if not device.on_cuda():
        pytest.skip("only CUDA links bitcode")

    @ti.kernel
    def kernel(out: Table, x: float):
        out[0] = ti.sqrt(ti.Vector([x, x]) / 4).sum()

    assert run(kernel, 36, tier=tier) == pytest.approx([6])


def test_the_launcher_takes_each_kind_of_argument():
    pair = ti.types.struct(vector=ti.types.vector(2, ti.f64), word=ti.u32)

    @ti.kernel
    def kernel(out: Table, power: ti.template(), whole: int, word: ti.u32, real: ti.f64, given: pair):
        out[0], out[1], out[2], out[3], out[4] = whole**power, word, real, given.vector.y, given.word

    arguments = 3, -2, 2**32 - 1, 0.1, {"vector": (0, 0.3), "word": 2**31}
    assert run(kernel, *arguments, size=5, dtype=np.float64) == [-8, 2**32 - 1, 0.1, 0.3, 2**31]


def test_an_arrays_address_is_where_kernels_read():
    @ti.kernel
    def kernel(out: Table, given: Table):
        out[0] = given[2]

    assert run(kernel, DeviceArray.of(np.float32([1, 2, 3]))) == [3]


def test_a_mistake_in_a_kernel_still_names_its_line():
    @ti.kernel
    def kernel(out: Table):
        out[0] = misspelt  # noqa: F821

    with pytest.raises(ti.TaichiNameError, match=r"test_internals.py\", line \d+, in kernel:\n.*= misspelt"):
        run(kernel)


def test_a_field_is_known_to_be_placed():
    field = ti.field(ti.f32)
    before = internals.is_placed(field)
    ti.root.dense(ti.i, 1).place(field)
    assert (before, internals.is_placed(field)) == (False, True)


def test_calls_are_observed_and_can_be_kept_off_a_tape():
    x, loss, seen = ti.field(ti.f32, (), needs_grad=True), ti.field(ti.f32, (), needs_grad=True), []

    @ti.kernel
    def triple():
        loss[None] += 3 * x[None]

    with internals.observing(lambda _, name, began, compiled: seen.append((name, compiled))), ti.ad.Tape(loss):
        triple()
        with internals.unrecorded():
            triple()
    assert [one for one in seen if "triple" in one[0]] == [("triple", True), ("triple", False), ("triple.grad", True)]
    assert x.grad[None] == 3


def test_a_node_can_be_watched_as_it_compiles():
    seen = []

    @ti.kernel
    def add(out: Table):
        before = 1.0
        out[0] += before

    def around(build, node, variables):
        build()
        target, array = internals.built(node.target), internals.built(node.target.value)
        kinds = internals.is_real(target), internals.is_in_memory(array), internals.is_in_memory(target)
        seen.append((internals.kernel_being_compiled(), variables, kinds))

    with internals.building(ast.AugAssign, around):
        assert run(add) == [1]
    assert seen == [("add", {"out", "before"}, (True, True, False))]


@pytest.mark.parametrize("annotation", ["", " -> None"])
def test_a_kernel_that_returns_nothing_is_not_waited_for(annotation, tmp_path, monkeypatch):
    (tmp_path / "idle.py").write_text(f"import taichi as ti\n@ti.kernel\ndef idle(){annotation}:\n    pass\n")
    idle, waits = runpy.run_path(str(tmp_path / "idle.py"))["idle"], []
    device.start()
    monkeypatch.setattr("taichi.lang.runtime_ops.sync", lambda: waits.append(None))
    with EXACT.applied():
        assert idle() is None and not waits


@pytest.mark.parametrize("width", [8, 16])
def test_a_loop_over_lanes_visits_each_once_at_either_width(width):
    if device.on_cuda():
        pytest.skip("only the CPU has such loops")
    lanes = internals.Lanes(52)
    lanes.width = width

    @ti.kernel
    def count(out: Table):
        for _ in range(1):
            for lane in range(lanes):
                out[lane] += lane + 1

    assert run(count, size=64) == [*range(1, 53), *[0] * 12]


@pytest.mark.parametrize(
    ("extensions", "width"),
    [
        ({"baseline": ["SSE2"], "found": ["AVX2", "AVX512F"]}, 16),
        ({"baseline": ["X86_V2"], "found": ["X86_V3", "X86_V4"]}, 16),
        ({"baseline": ["X86_V2"], "found": ["X86_V3"], "not found": ["X86_V4"]}, 8),
        ({"baseline": ["NEON", "ASIMD"]}, 8),
    ],
)
def test_a_register_holds_sixteen_lanes_only_with_avx512(extensions, width):
    assert internals.register_width(extensions) == width
