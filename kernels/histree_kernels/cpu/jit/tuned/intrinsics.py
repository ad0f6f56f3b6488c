"""Machine operations that Numba has no spelling for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic

trailing_zeros = numbers.trailing_zeros

_BYTES = ir.IntType(8).as_pointer()
_INT32 = ir.IntType(32)


def _element(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _emit_prefetch(builder: Any, pointer: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [_BYTES, _INT32, _INT32, _INT32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    for_reading = _INT32(0)
    keep_close = _INT32(3)
    as_data = _INT32(1)
    builder.call(function, [builder.bitcast(pointer, _BYTES), for_reading, keep_close, as_data])


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to load the element at a flat index of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _emit_prefetch(builder, _element(context, builder, array, *args))

    return types.void(array, types.int64), emit


@intrinsic
def prefetch_address(typing: Any, address: Any) -> Any:
    """Start to load the memory at an address."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _emit_prefetch(builder, builder.inttoptr(args[0], _BYTES))

    return types.void(types.int64), emit


@intrinsic
def stay_scalar(typing: Any) -> Any:
    """Keep the enclosing loop from being vectorised and unrolled.

    Where a loop makes few turns, that would only cost time, both to compile and to run.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=("convergent", "nounwind"))

    return types.void(), emit


@intrinsic
def choose(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Pick one of two integers with no branch, on a condition that cannot be predicted."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


@intrinsic
def rarely_unordered(typing: Any, first: Any, second: Any) -> Any:
    """Tell by one comparison whether either double is NaN, and lay the code out for neither."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flag = ir.IntType(1)
        kind = ir.FunctionType(flag, [flag, flag])
        expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
        return builder.call(expect, [builder.fcmp_unordered("uno", *args), flag(0)])

    return types.boolean(types.float64, types.float64), emit


@intrinsic
def add_vector(typing: Any, array: Any, index: Any, amounts: Any) -> Any:
    """Add a tuple to consecutive elements of an integer array, in one instruction."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector_type = ir.VectorType(context.get_value_type(array.dtype), amounts.count)
        vector = ir.Constant(vector_type, ir.Undefined)
        for lane, amount in enumerate(cgutils.unpack_tuple(builder, args[2])):
            vector = builder.insert_element(vector, amount, _INT32(lane))
        first = _element(context, builder, array, args[0], args[1])
        pointer = builder.bitcast(first, vector_type.as_pointer())
        builder.store(builder.add(builder.load(pointer, align=1), vector), pointer, align=1)

    return types.void(array, types.int64, types.UniTuple(array.dtype, amounts.count)), emit


@intrinsic
def transpose_square(
    typing: Any, source: Any, stride: Any, target: Any, stride_to: Any, number_class: Any
) -> Any:
    """Transpose 8 x 8 numbers of a NumPy type, given addresses and strides in bytes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        line = ir.VectorType(context.get_value_type(number_class.instance_type), 8)

        def pointer(first: Any, step: Any, i: int) -> Any:
            address = builder.add(first, builder.mul(step, step.type(i)))
            return builder.inttoptr(address, line.as_pointer())

        def shuffle(first: Any, second: Any, lanes: Any) -> Any:
            order = ir.Constant(ir.VectorType(_INT32, len(lanes)), list(lanes))
            return builder.shuffle_vector(first, second, order)

        lines = [builder.load(pointer(args[0], args[1], i), align=1) for i in range(8)]
        # Shuffles are cheap within 16 bytes, so squares of that width are transposed first.
        size = min(128 // number_class.instance_type.bitwidth, 8)
        interleaved = [j // size * size + j % size // 2 + j % 2 * 8 for j in range(8)]
        for _ in range(size.bit_length() - 1):  # interleave a square's upper and lower lines
            lines = [
                shuffle(lines[i], lines[i + size // 2], [half + lane for lane in interleaved])
                for i in range(8)
                if i % size < size // 2
                for half in (0, size // 2)
            ]
        if size == 4:  # then the two squares off the diagonal change places
            lines = [
                shuffle(lines[i], lines[i + 4], [half + j % 4 + j // 4 * 8 for j in range(8)])
                for half in (0, 4)
                for i in range(4)
            ]
        for i in range(8):
            builder.store(lines[i], pointer(args[2], args[3], i), align=1)

    return types.void(types.int64, types.int64, types.int64, types.int64, number_class), emit


@intrinsic
def mask_between(typing: Any, array: Any, index: Any, low: Any, high: Any) -> Any:
    """Return a bit for each of 64 consecutive bytes, set if it lies from `low` to `high`."""
    line = ir.VectorType(ir.IntType(8), 64)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def spread(byte: Any) -> Any:
            one = builder.insert_element(ir.Constant(line, ir.Undefined), byte, _INT32(0))
            return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_INT32, 64), None))

        first = _element(context, builder, array, args[0], args[1])
        values = builder.load(builder.bitcast(first, line.as_pointer()), align=1)
        above = builder.sub(values, spread(args[2]))
        width = builder.sub(args[3], args[2])
        return builder.bitcast(builder.icmp_unsigned("<=", above, spread(width)), ir.IntType(64))

    return types.uint64(array, types.int64, types.uint8, types.uint8), emit
