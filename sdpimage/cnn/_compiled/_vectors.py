"""A numba type for as many floats as fill a few of the CPU's vector registers.

numba vectorises simple loops by itself, but not sums that must stay in registers
through a loop. LLVM turns this type into whatever instructions the CPU has. Places
count an array's floats from its start, and nothing here checks them.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

_NAMED_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = get_host_cpu_features() if _NAMED_FEATURES is None else _NAMED_FEATURES
#: The floats in a vector, and how many vectors of sums the registers hold.
WIDTH, N_SUMS = (32, 7) if "+avx512f" in _FEATURES else (16, 6)

#: These exist only in compiled code.
Vector: TypeAlias = Any
Sums: TypeAlias = Any

_INT = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(_INT, WIDTH)


class _VectorType(types.Type):
    pass


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: object, kind: _VectorType) -> None:
        super().__init__(manager, kind, _FLOATS)


_VECTOR = _VectorType("vector")


def _instruction(result: types.Type, *kinds: object) -> Callable[..., Any]:
    """Make a numba function of one that emits LLVM's code from typed arguments.

    An array arrives as the address of its data, and a number as a vector if need be.
    """

    def define(emit: Callable[..., ir.Value]) -> Callable[..., Any]:
        def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            def convert(value: ir.Value, given: types.Type, kind: object) -> Any:
                if kind is types.Array:
                    return context.make_array(given)(context, builder, value).data
                if kind is _VECTOR and given is not _VECTOR:
                    return _fill(builder, convert(value, given, types.float32))
                return context.cast(builder, value, given, kind)

            values = cgutils.unpack_tuple(builder, packed[0])
            return emit(builder, *map(convert, values, signature.args[0], kinds))

        return intrinsic(
            lambda _, *args: (result(types.StarArgTuple.from_types(args)), generate)
        )

    return define


def _fill(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    empty = ir.VectorType(value.type, WIDTH)(None)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, first, _INTS(None))


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *args: Any) -> ir.Value:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.p0")
    return builder.call(function, args)


def _address(builder: ir.IRBuilder, data: Any, at: Any) -> ir.Value:
    return builder.bitcast(builder.gep(data, [at]), _FLOATS.as_pointer())


def _if_whole(builder: ir.IRBuilder, count: Any) -> Any:
    """Branch on whether a mask is needed, since many CPUs are slow with one."""
    return builder.if_else(builder.icmp_signed(">=", count, count.type(WIDTH)))


def _mask(builder: ir.IRBuilder, count: Any) -> ir.Value:
    counts = _fill(builder, builder.trunc(count, _INT))
    return builder.icmp_signed("<", _INTS([*range(WIDTH)]), counts)


@_instruction(types.CPointer(_VECTOR))
def new_sums(builder: ir.IRBuilder) -> Sums:
    """Return room for `N_SUMS` vectors, which LLVM keeps in registers."""
    room = cgutils.alloca_once(builder, ir.ArrayType(_FLOATS, N_SUMS))
    return builder.bitcast(room, _FLOATS.as_pointer())


@_instruction(_VECTOR)
def zeros(builder: ir.IRBuilder) -> Vector:
    """Return a vector of zeros."""
    return _FLOATS(None)


@_instruction(_VECTOR, types.Array, types.intp)
def repeat(builder: ir.IRBuilder, data: Any, at: Any) -> Vector:
    """Return one float in every lane."""
    return _fill(builder, builder.load(builder.gep(data, [at])))


@_instruction(_VECTOR, types.Array, types.intp, types.intp)
def load(builder: ir.IRBuilder, data: Any, at: Any, count: Any) -> Vector:
    """Return up to `count` floats, and zeros in the other lanes."""
    address, result = _address(builder, data, at), cgutils.alloca_once(builder, _FLOATS)
    with _if_whole(builder, count) as (whole, part):
        with whole:
            builder.store(builder.load(address, align=4), result)
        with part:
            lanes = address, _INT(4), _mask(builder, count), _FLOATS(None)
            name = f"masked.load.v{WIDTH}f32"
            builder.store(_call(builder, name, _FLOATS, *lanes), result)
    return builder.load(result)


@_instruction(types.void, _VECTOR, types.Array, types.intp, types.intp)
def store(builder: ir.IRBuilder, x: Vector, data: Any, at: Any, count: Any) -> None:
    """Write up to `count` of a vector's floats."""
    address = _address(builder, data, at)
    with _if_whole(builder, count) as (whole, part):
        with whole:
            builder.store(x, address, align=4)
        with part:
            lanes = x, address, _INT(4), _mask(builder, count)
            _call(builder, f"masked.store.v{WIDTH}f32", ir.VoidType(), *lanes)


@_instruction(types.void, types.Array, types.intp)
def prefetch(builder: ir.IRBuilder, data: Any, at: Any) -> None:
    """Start fetching a place into the second cache. It may lie past the end."""
    address = builder.bitcast(builder.gep(data, [at]), cgutils.voidptr_t)
    _call(builder, "prefetch", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))


_lanewise = _instruction(_VECTOR, _VECTOR, _VECTOR)


@_lanewise
def at_least(builder: ir.IRBuilder, a: Vector, b: Vector) -> Vector:
    """Return the larger of each pair; NaN in the first stays."""
    return builder.select(builder.fcmp_ordered("<", a, b), b, a)


@_lanewise
def at_most(builder: ir.IRBuilder, a: Vector, b: Vector) -> Vector:
    """Return the smaller of each pair; NaN in the first stays."""
    return builder.select(builder.fcmp_ordered(">", a, b), b, a)


@_lanewise
def add_to_exponent(builder: ir.IRBuilder, a: Vector, b: Vector) -> Vector:
    """Return the first times 2 to the integer in the last bits of the second."""
    powers = builder.shl(builder.bitcast(b, _INTS), _INTS([23] * WIDTH))
    return builder.bitcast(builder.add(builder.bitcast(a, _INTS), powers), _FLOATS)


def _overload(symbol: Callable[..., Any], name: str) -> None:
    # The flag lets a product and a sum become one instruction.
    compute = _lanewise(lambda b, *pair: getattr(b, name)(*pair, flags=["contract"]))
    overload(symbol)(
        lambda a, b: (lambda a, b: compute(a, b)) if _VECTOR in (a, b) else None
    )


_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")
_overload(operator.truediv, "fdiv")
