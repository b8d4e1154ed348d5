"""All that Simloupe uses of Taichi's private parts. tests/kernels/test_internals.py says which a new version broke."""

import ast
import gc
import math
import os
import textwrap
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial, reduce
from operator import getitem
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np
import taichi as ti
from taichi._lib import core
from taichi.lang import impl, kernel_arguments, kernel_impl, ops
from taichi.lang.any_array import AnyArray
from taichi.lang.ast.ast_transformer import ASTTransformer, build_stmt, build_stmts
from taichi.lang.ast.ast_transformer_utils import ASTTransformerContext
from taichi.lang.expr import Expr, make_expr_group
from taichi.lang.matrix import MatrixType
from taichi.lang.struct import StructType
from taichi.lang.util import cook_dtype, to_taichi_type

from simloupe.kernels import subnormals
from simloupe.kernels.annotations import Value

_Function = TypeVar("_Function", bound=Callable[..., Any])
# What stands in for an operation on real numbers, by Taichi's name for it. One that gives None leaves it to Taichi.
Rules = Mapping[str, Callable[..., Value]]

_BITCODE, _LOOPS = (str(Path(__file__).with_name(name)) for name in ("instructions.bc", "loops.bc"))
LIBRARIES = Path(ti.__file__).parent / "_lib"
_NUMBERS = (ti.f32, ti.f64, ti.i32, ti.i64, ti.u32, ti.u64)
_NARROW = {"f32": np.float32, "i32": np.int32, "u32": np.uint32}
_NOTATION = {"f32": "f", "f64": "d", "i32": "I", "u32": "I", "i64": "Q", "u64": "Q"}
ARRAY = "0QIQ"  # its size and its address
_rules: Rules = {}


# Values inside a kernel that is being compiled.


def compile_time(function: _Function) -> _Function:
    """Marks plain Python that kernels may call as they compile, or Taichi would warn of it."""
    function._is_wrapped_kernel = True  # type: ignore[attr-defined]
    return function


def local_object(cls: _Function) -> _Function:
    """Marks a class whose objects a kernel makes. Attributes are its variables, and methods are `ti.func`s."""
    cls._data_oriented = True  # type: ignore[attr-defined]
    return compile_time(cls)


@compile_time
def type_of(value: Value) -> Any:
    """Of a scalar, or of a vector's elements. Calling it on a literal makes a constant of that type."""
    kind = Expr(value).element_type()
    return next((known for known in _NUMBERS if known == kind), kind)


@compile_time
def is_vector(value: Value) -> bool:
    return isinstance(value, Expr) and bool(value.is_tensor())


def held(value: Value) -> Value:
    """A variable. Taichi evaluates a bare expression again at each use."""
    return impl.expr_init(value)


def assign(variable: Value, value: Value) -> None:
    """`variable = value`, for plain Python that runs as a kernel compiles. So are the next two."""
    variable._assign(value)


def element(array: Value, *indices: Value) -> Value:
    return impl.subscript(_builder(), array, *indices)


def parts(vector: Value) -> list[Value]:
    return [Expr(part) for part in _builder().expand_exprs([held(vector).ptr])]


def double(number: float) -> Value:
    """`ti.f64(number)`, for plain Python that runs as a kernel compiles."""
    return Expr(number, dtype=ti.f64)


def thread_number() -> Value:
    """`ti.global_thread_idx`, which Taichi refuses outside a loop."""
    return Expr(core.insert_internal_func_call(core.InternalOp.linear_thread_idx, make_expr_group([])))


@compile_time
def uninitialised(kind: Any, *shape: int) -> Value:
    """A local vector or matrix that costs nothing to make. Keep it in an attribute: a kernel's `=` would copy it."""
    zeros = [Expr(0.0 if core.is_real(kind) else 0, dtype=kind).ptr] * math.prod(shape)
    return _only_if(0, lambda: Expr(_builder().make_matrix_expr(shape, kind, zeros, _here())))


def _elementwise(function: Callable[..., Value], *values: Value) -> Value:
    """Applies a function of scalars to vectors or matrices, over which scalars are spread."""
    values = tuple(map(held, values))
    if not (tensors := [value for value in values if value.is_tensor()]):
        return function(*values)
    spread = {id(one): parts(one) for one in tensors}
    results = [
        function(*[spread[id(one)][at] if one.is_tensor() else one for one in values])
        for at in range(len(spread[id(tensors[0])]))
    ]
    elements = [result.ptr for result in results]
    return Expr(_builder().make_matrix_expr(tensors[0].get_shape(), type_of(results[0]), elements, _here()))


@compile_time
def instruction(name: str, real: Any, *values: Value) -> Value:
    """One of instructions.ll on CUDA, or of loops.ll on the CPU."""

    def call(*scalars: Value) -> Value:
        variables = [held(ti.cast(scalar, real)) for scalar in scalars]
        _call_linked(_LOOPS if _on_cpu() else _BITCODE, f"{name}_{real}", *variables)
        return variables[0]

    return _elementwise(call, *values)


def _call_linked(bitcode: str, name: str, *variables: Value) -> None:
    _builder().insert_external_func_call(0, "", bitcode, name, make_expr_group(variables), make_expr_group([]), _here())


@compile_time
def call_at(address: int, argument: Value) -> None:
    """On the CPU, calls a C function. Its address is compiled in, so the kernel must be `uncached`."""
    given, none = make_expr_group([held(argument)]), make_expr_group([])
    _builder().insert_external_func_call(address, "", "", "", given, none, _here())


@contextmanager
def uncached() -> Iterator[None]:
    config = impl.get_runtime().prog.config()
    before, config.offline_cache = config.offline_cache, False
    try:
        yield
    finally:
        config.offline_cache = before


def cpu_threads() -> int:
    return int(impl.current_cfg().cpu_max_num_threads)


def _on_cpu() -> bool:
    return bool(impl.current_cfg().arch != ti.cuda)


def _builder() -> Any:
    return impl.get_runtime().compiling_callable.ast_builder()


def _here() -> Any:
    return core.DebugInfo(impl.get_runtime().get_current_src_info())


def _only_if(condition: Value, evaluate: Callable[[], Value]) -> Value:
    """A variable that is set only where the condition holds. Taichi learns its type from that assignment."""
    result = held(None)
    _if(condition, lambda: assign(result, evaluate()))
    return result


def _if(condition: Value, then: Callable[[], None]) -> None:
    impl.begin_frontend_if(_builder(), condition, _here())
    _builder().begin_frontend_if_true()
    then()
    _builder().pop_scope()
    _builder().begin_frontend_if_false()
    _builder().pop_scope()


# Changing how kernels compile.


@contextmanager
def following(rules: Rules) -> Iterator[None]:
    """Within `compiling`, the rules for what is compiled from here on."""
    global _rules
    outer, _rules = _rules, rules
    try:
        yield
    finally:
        _rules = outer


@contextmanager
def compiling(variant: Hashable, fast_math: bool, simplified: bool = True) -> Iterator[None]:
    """Kernels that are called in here follow the rules, and are kept apart from those of any other variant.

    Taichi's flags belong to the whole program, but it reads them only while a kernel compiles.
    """
    config = impl.get_runtime().prog.config()
    with ExitStack() as undo:
        for owner, name, replacement in (
            (config, "fast_math", fast_math),
            (config, "advanced_optimization", simplified),
            (kernel_impl.Kernel, "ensure_compiled", lambda kernel, *given: _translate(kernel, variant, given)),
            *_REPLACEMENTS,
            *[_FLUSHING] * _on_cpu(),
        ):
            undo.callback(setattr, owner, name, vars(owner)[name] if isinstance(owner, type) else getattr(owner, name))
            setattr(owner, name, replacement)
        yield


def _translate(kernel: Any, variant: Hashable, arguments: tuple[Any, ...]) -> Hashable:
    """Taichi cannot differentiate what the rules make, so a derivative's kernel keeps Taichi's own operations."""
    instance, features = kernel.mapper.lookup(arguments)
    key = (kernel.func, instance, kernel.autodiff_mode, variant)
    if key not in kernel.compiled_kernels:
        derivative = kernel.autodiff_mode in (core.AutodiffMode.FORWARD, core.AutodiffMode.REVERSE)
        with following({} if derivative else _rules), ExitStack() as undo:
            # Taichi fails to compile `-> None`, and waits after each launch of a kernel that has any other return type.
            undo.callback(setattr, kernel, "return_type", kernel.return_type)
            kernel.return_type = kernel.return_type or ()
            undo.callback(gc.enable if gc.isenabled() else gc.disable)
            gc.disable()  # or syntax trees set off collections, which take a fifth of the time
            kernel.materialize(key=key, args=arguments, arg_features=features)
    return key


def _operate(own: Callable[..., Any], taichi_op: Any, python_op: Any, *operands: Any) -> Any:
    """Every operator, function and matrix method comes down to this. A rule gets Taichi's result, and the operands."""
    result = own(taichi_op, python_op, *operands)
    rule = _rules.get(taichi_op.__name__.removeprefix("expr_"))
    if rule and isinstance(result, Expr) and type_of(result) in (ti.f32, ti.f64):
        replaced = rule(result, *operands)
        return result if replaced is None else replaced
    return result


def _reads_early(node: ast.expr) -> bool:
    """A rule's statements come before the expression that holds them, and would read an array before its guard."""
    kinds = {type(part) for part in ast.walk(node)}
    return bool(_rules) and ast.Subscript in kinds and bool(kinds & {ast.Call, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow})


def _short_circuit(own: Callable[..., Any], context: Any, node: Any) -> Any:
    if context.is_in_static_scope() or not any(map(_reads_early, node.values[1:])):
        return own(context, node)
    node.ptr, both = build_stmt(context, node.values[0]), isinstance(node.op, ast.And)
    for operand in node.values[1:]:
        known, evaluate = held(node.ptr), partial(build_stmt, context, operand)
        more = evaluate() if known.is_tensor() else _only_if(known if both else ops.logical_not(known), evaluate)
        node.ptr = (ops.logical_and if both else ops.logical_or)(known, more)
    return node.ptr


def _conditional(own: Callable[..., Any], context: Any, node: Any) -> Any:
    if ASTTransformer.get_decorator(context, node.test) == "static":  # Taichi would compile both sides
        node.ptr = build_stmt(context, node.body if build_stmt(context, node.test) else node.orelse)
        return node.ptr
    if context.is_in_static_scope() or not (_reads_early(node.body) or _reads_early(node.orelse)):
        return own(context, node)
    test = held(build_stmt(context, node.test))
    chosen = _only_if(test, partial(build_stmt, context, node.body))
    node.ptr = ti.select(test, chosen, _only_if(ops.logical_not(test), partial(build_stmt, context, node.orelse)))
    return node.ptr


class Lanes(int):
    """A count of lanes on the CPU. A loop over its `range` is vectorised, and cannot `break` or `continue`.

    Left to itself, LLVM goes by the name of the processor, and takes a width of 4 for one that is newer than it is.
    """

    width = 16


def register_width(extensions: Mapping[str, Any]) -> int:
    """From NumPy's account of the processor. It names AVX-512 by its parts, or as X86_V4."""
    present = extensions.get("baseline", []) + extensions.get("found", [])
    return 16 if any(name.startswith(("AVX512", "X86_V4")) for name in present) else 8


class RegisterLanes(Lanes):
    """For a loop that holds so many values that they would spill if each took two registers."""

    width = register_width(np.show_config(mode="dicts")["SIMD Extensions"])


def _loop_over_lanes(own: Callable[..., Any], context: Any, node: Any) -> Any:
    count, *others = node.iter.args
    if others or not isinstance(count, ast.Attribute | ast.Name) or not isinstance(build_stmt(context, count), Lanes):
        return own(context, node)
    lane, lanes = held(0), held(int(built(count)))
    with context.variable_scope_guard():
        _builder().begin_frontend_while(Expr(1, dtype=ti.i32).ptr, _here())
        context.create_variable(node.target.id, held(lane))
        build_stmts(context, node.body)
        _call_linked(_LOOPS, f"next_lane_{built(count).width}_wide", lane, lanes, done := held(0))
        _if(done, lambda: _builder().insert_break_stmt(_here()))
        _builder().pop_scope()
    _call_linked(_LOOPS, "after_lanes")
    return None


def _read_where_used(own: Callable[..., Any], *arguments: Any) -> Any:
    """Taichi copies a struct argument before the kernel's loop, which on CUDA costs a launch of its own."""
    copy, impl.expr_init = impl.expr_init, lambda member: member
    try:
        return own(*arguments)
    finally:
        impl.expr_init = copy


def _position(context: Any, node: Any) -> str:
    """Taichi typesets an excerpt for every node in case of an error, which is most of a cached start."""
    line = node.lineno + context.lineno_offset
    return f'File "{context.file}", line {line}, in {context.func.func.__name__}:\n{context.src[node.lineno - 1]}\n'


_launch_kernel = core.Program.launch_kernel
_FLUSHING = (core.Program, "launch_kernel", lambda *arguments: subnormals.flushed(_launch_kernel, *arguments))
_REPLACEMENTS = (
    (ops, "_unary_operation", partial(_operate, ops._unary_operation)),
    (ops, "_binary_operation", partial(_operate, ops._binary_operation)),
    (ASTTransformer, "build_BoolOp", staticmethod(partial(_short_circuit, ASTTransformer.build_BoolOp))),
    (ASTTransformer, "build_IfExp", staticmethod(partial(_conditional, ASTTransformer.build_IfExp))),
    (ASTTransformer, "build_range_for", staticmethod(partial(_loop_over_lanes, ASTTransformer.build_range_for))),
    (kernel_arguments, "decl_struct_arg", partial(_read_where_used, kernel_arguments.decl_struct_arg)),
    (ASTTransformerContext, "get_pos_info", _position),
    # A function's source is read and laid out again wherever it is called.
    (kernel_impl, "textwrap", SimpleNamespace(fill=cache(textwrap.fill), dedent=cache(textwrap.dedent))),
    (kernel_impl, "getsourcelines", cache(kernel_impl.getsourcelines)),
    (kernel_impl, "getsourcefile", cache(kernel_impl.getsourcefile)),
)


# Arrays, and launching without Taichi's 30 to 100 µs of Python.


def allocate(dtype: Any, size: int) -> tuple[Any, int]:
    """An ndarray of a NumPy type, and its address."""
    ndarray = ti.ndarray(to_taichi_type(dtype), size)
    return ndarray, impl.get_runtime().prog.get_ndarray_data_ptr_as_int(ndarray.arr)


def parameters_of(kernel: Any) -> dict[str, Any]:
    """A `ti.kernel`'s parameters, with their annotations."""
    return {parameter.name: parameter.annotation for parameter in kernel._primal.arguments}


@contextmanager
def _without_remarks() -> Iterator[None]:
    """LLVM tells standard error of each loop over `Lanes` that it leaves scalar. Its errors are raised."""
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as own:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(own.fileno(), 2)


class CompiledKernel:
    """One variant of a `ti.kernel`, which Taichi launches. Make it within `compiling`."""

    def __init__(self, kernel: Any, arguments: list[Any]) -> None:
        program, key = impl.get_runtime().prog, kernel._primal.ensure_compiled(*arguments)
        self._source = kernel._primal.compiled_kernels[key]
        with _without_remarks():
            code = program.compile_kernel(program.config(), program.get_device_caps(), self._source)
        self._launch = partial(program.launch_kernel, code)
        if _on_cpu():
            self._launch = partial(subnormals.flushed, self._launch)
        passed = [
            (at, kind) for at, kind in enumerate(parameters_of(kernel).values()) if not isinstance(kind, ti.template)
        ]
        self._arrays = [(at, (slot,)) for slot, (at, kind) in enumerate(passed) if isinstance(kind, ti.types.ndarray)]
        self._numbers: list[tuple[Any, ...]] = [
            (at, *number)
            for slot, (at, kind) in enumerate(passed)
            if not isinstance(kind, ti.types.ndarray)
            for number in _numbers(kind, (slot,))
        ]

    def launch(self, arguments: tuple[Any, ...]) -> None:
        context = self._source.make_launch_context()
        for at, slot in self._arrays:
            context.set_arg_ndarray(slot, arguments[at].ndarray.arr)
        for at, keys, place, put in self._numbers:
            put(context, place, reduce(getitem, keys, arguments[at]))
        self._launch(context)


def ptx_printer(kernel: Any, arguments: list[Any]) -> Callable[[], None]:
    """Call it within `compiling`. Its result writes the kernel's PTX into the current folder.

    Taichi does that only on its way to a first launch. So the kernel gets a last line that the driver refuses.
    """

    def withheld(build: Callable[[], None], _: Any, variables: set[str] | None) -> None:
        build()
        if variables is not None:
            _call_linked(_BITCODE, "withhold")

    known, kernel._primal.compiled_kernels = kernel._primal.compiled_kernels, {}  # it is no variant to call
    try:
        with building(ast.FunctionDef, withheld):
            compiled = CompiledKernel(kernel, arguments)
    finally:
        kernel._primal.compiled_kernels = known

    def print_ptx() -> None:
        config = impl.get_runtime().prog.config()
        config.print_kernel_asm = True
        with suppress(RuntimeError):
            compiled._launch(compiled._source.make_launch_context())
        config.print_kernel_asm = False

    return print_ptx


def saturating_blocks() -> int:
    """Taichi's grid for a loop whose length is not known as it compiles."""
    return int(impl.current_cfg().saturating_grid_dim)


def layout_of(kernel: Any) -> tuple[str, list[tuple[int, tuple[Any, ...], str]]]:
    """A kernel's arguments as the C struct that it reads, in `struct`'s notation.

    For each number or array in it: the argument that holds it, the keys that lead to it, and its own notation.
    """
    leaves = []

    def notation(kind: Any, at: int, keys: tuple[Any, ...]) -> str:
        if members := _members(kind):
            inside = "".join(notation(member, at, (*keys, key)) for key, member in members.items())
            aligned = "0Q" * bool(set(inside) & set("Qd"))
            return aligned + inside + aligned
        leaves.append((at, keys, ARRAY if isinstance(kind, ti.types.ndarray) else _NOTATION[str(cook_dtype(kind))]))
        return leaves[-1][-1]

    passed = [(at, kind) for at, kind in enumerate(parameters_of(kernel).values()) if not isinstance(kind, ti.template)]
    return "".join(notation(kind, at, ()) for at, kind in passed), leaves


def _numbers(kind: Any, slot: tuple[int, ...], keys: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    """For each number in an argument: the keys that lead to it, its slot, and the function that puts it there."""
    if isinstance(kind, StructType | MatrixType):
        for place, (key, member) in enumerate(_members(kind).items()):
            yield from _numbers(member, (*slot, place), (*keys, key))
    else:
        family = "float" if core.is_real(cook_dtype(kind)) else "int" if core.is_signed(cook_dtype(kind)) else "uint"
        yield keys, slot, getattr(core.KernelLaunchContext, f"set_{'struct_' * bool(keys)}arg_{family}")


# Compiling ahead of time. Taichi's C interface takes no structs, so each number in one becomes an argument of its own.


def flat_parameters(kernel: Any) -> Iterator[tuple[int, tuple[Any, ...], Any]]:
    """For each: the argument that holds it, the keys that lead to it, and its NumPy type, or None for an array."""

    def within(kind: Any, keys: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
        if not isinstance(kind, StructType | MatrixType):
            yield keys, None if isinstance(kind, ti.types.ndarray) else _NARROW[str(cook_dtype(kind))]
        for key, member in _members(kind).items():
            yield from within(member, (*keys, key))

    for at, kind in enumerate(parameters_of(kernel).values()):
        if not isinstance(kind, ti.template):
            yield from ((at, *found) for found in within(kind, ()))


def flat_arguments(flat: list[tuple[int, tuple[Any, ...], Any]], arguments: tuple[Any, ...]) -> list[Any]:
    return [reduce(getitem, keys, arguments[at]) for at, keys, _ in flat]


def _members(kind: Any) -> dict[Any, Any]:
    if isinstance(kind, MatrixType):
        return dict.fromkeys(range(kind.n), kind.dtype)
    return dict(kind.members) if isinstance(kind, StructType) else {}


def _declared_flat(kind: Any, name: str, depth: int) -> Value:
    members = {key: _declared_flat(member, f"{name}_{key}", depth) for key, member in _members(kind).items()}
    if isinstance(kind, StructType):
        return _read_where_used(ti.Struct, members)
    return ti.Vector(list(members.values())) if members else kernel_arguments.decl_scalar_arg(kind, name, depth)


@contextmanager
def exporting(folder: str) -> Iterator[Callable[[str, Any, list[Any]], None]]:
    """Gives what adds a kernel to the folder's module, from a name and its arguments. Call that within `compiling`."""
    module = ti.aot.Module()

    def export(name: str, kernel: Any, arguments: list[Any]) -> None:
        own = kernel_arguments.decl_struct_arg, kernel_arguments.decl_matrix_arg
        kernel_arguments.decl_struct_arg = kernel_arguments.decl_matrix_arg = _declared_flat
        try:
            key = kernel._primal.ensure_compiled(*arguments)
        finally:
            kernel_arguments.decl_struct_arg, kernel_arguments.decl_matrix_arg = own
        module._aot_builder.add(name, kernel._primal.compiled_kernels[key])

    yield export
    module.save(folder)


# Hosting a user's script.


def is_placed(field: Any) -> bool:
    return all(member.ptr.snode() is not None for member in field._get_field_members())


@contextmanager
def unrecorded() -> Iterator[None]:
    """Kernels that are called in here stay off any autodiff tape."""
    runtime = impl.get_runtime()
    outer, runtime.grad_replaced = runtime.grad_replaced, True
    try:
        yield
    finally:
        runtime.grad_replaced = outer


@contextmanager
def observing(observe: Callable[[Callable[..., Any], str, float, bool], None]) -> Iterator[None]:
    """After each call of a kernel, gives its function, its name, when the call began, and whether it compiled."""
    own = kernel_impl.Kernel.__call__

    def call(kernel: Any, *arguments: Any, **named: Any) -> Any:
        began, variants = perf_counter(), len(kernel.compiled_kernels)
        result = own(kernel, *arguments, **named)
        observe(kernel.func, _name_of(kernel), began, len(kernel.compiled_kernels) > variants)
        return result

    kernel_impl.Kernel.__call__ = call
    try:
        yield
    finally:
        kernel_impl.Kernel.__call__ = own


def _name_of(kernel: Any) -> str:
    return str(kernel.func.__name__ + ".grad" * (kernel.autodiff_mode == core.AutodiffMode.REVERSE))


def kernel_being_compiled() -> str:
    return _name_of(impl.get_runtime().current_kernel)


@contextmanager
def building(kind: type[ast.AST], around: Callable[[Callable[[], None], Any, set[str] | None], None]) -> Iterator[None]:
    """`around` gets what compiles a node of this kind, the node, and the kernel's variables, or None in a `ti.func`."""
    own = getattr(ASTTransformer, name := f"build_{kind.__name__}")

    def build(context: Any, node: Any) -> Any:
        variables = set().union(*context.local_scopes) if context.is_kernel else None
        results: list[Any] = []
        around(lambda: results.append(own(context, node)), node, variables)
        return results[0]

    setattr(ASTTransformer, name, staticmethod(build))
    try:
        yield
    finally:
        setattr(ASTTransformer, name, staticmethod(own))


def built(node: ast.AST) -> Value:
    """What a node has been compiled to."""
    return getattr(node, "ptr", None)


def is_real(value: Value) -> bool:
    return isinstance(value, Expr) and bool(core.is_real(type_of(value)))


def is_in_memory(value: Value) -> bool:
    """Whether it is a field or an ndarray, and so is seen by every thread."""
    return isinstance(value, ti.Field | AnyArray)


@compile_time
def element_type(array: Any) -> Any:
    """Of an array of scalars that a kernel was given."""
    return array.get_type().element_type


def appends(function: Any) -> bool:
    """`ti.append`, or what Taichi makes of `field[i].append`."""
    return function is ti.append or "if_is_dynamic_snode_method" in getattr(function, "__qualname__", "")
