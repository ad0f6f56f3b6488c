"""Machine operations that Numba has no spelling for."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic

trailing_zeros = numbers.trailing_zeros

_BYTES = ir.IntType(8).as_pointer()
_INT32 = ir.IntType(32)
_LINE = ir.VectorType(ir.IntType(8), 64)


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
def count_ones(typing: Any, bits: Any) -> Any:
    """Return the number of bits that are set."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.uint64), emit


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
def add_with_carry(typing: Any, address: Any, amount: Any, n_carries: Any) -> Any:
    """Add to the 64 bits at an address. Return `n_carries`, plus 1 if they overflowed.

    On x86 that is two instructions. LLVM would load, add and store apart, which took half as long
    again on a Zen 3.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = args[1].type
        pointer = builder.inttoptr(args[0], word.as_pointer())
        if not binding.get_process_triple().startswith("x86_64"):
            total = builder.add(builder.load(pointer), args[1])
            builder.store(total, pointer)
            has_overflowed = builder.icmp_unsigned("<", total, args[1])
            return builder.add(args[2], builder.zext(has_overflowed, word))
        binding.initialize_native_asmparser()
        kind = ir.FunctionType(word, [pointer.type, word, word])
        code = "addq $2, $1; adcq $$0, $0"
        assembly = ir.InlineAsm(kind, code, "=r,*m,r,0,~{memory},~{flags}", side_effect=True)
        operands = [pointer, args[1], args[2]]
        return builder.call(
            assembly, operands, attrs=("nounwind",), arg_attrs={0: ("elementtype",)}
        )

    return types.int64(types.int64, types.int64, types.int64), emit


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
def copy_vector(typing: Any, source: Any, target: Any) -> Any:
    """Copy 16 bytes from one address to another."""
    vector = ir.VectorType(ir.IntType(8), 16).as_pointer()

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source, target = (builder.inttoptr(address, vector) for address in args)
        builder.store(builder.load(source, align=1), target, align=1)

    return types.void(types.int64, types.int64), emit


def _line_of(builder: Any, byte: Any) -> Any:
    one = builder.insert_element(ir.Constant(_LINE, ir.Undefined), byte, _INT32(0))
    return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_INT32, 64), None))


@intrinsic
def mask_between(typing: Any, array: Any, index: Any, low: Any, high: Any) -> Any:
    """Return a bit for each of 64 consecutive bytes, set if it lies from `low` to `high`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = _element(context, builder, array, args[0], args[1])
        values = builder.load(builder.bitcast(first, _LINE.as_pointer()), align=1)
        above = builder.sub(values, _line_of(builder, args[2]))
        width = _line_of(builder, builder.sub(args[3], args[2]))
        return builder.bitcast(builder.icmp_unsigned("<=", above, width), ir.IntType(64))

    return types.uint64(array, types.int64, types.uint8, types.uint8), emit


@intrinsic
def fill_masked(typing: Any, array: Any, index: Any, mask: Any, value: Any) -> Any:
    """Set those of 64 consecutive bytes that have a bit in a mask."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = _element(context, builder, array, args[0], args[1])
        pointer = builder.bitcast(first, _LINE.as_pointer())
        is_set = builder.bitcast(args[2], ir.VectorType(ir.IntType(1), 64))
        filled = builder.select(is_set, _line_of(builder, args[3]), builder.load(pointer, align=1))
        builder.store(filled, pointer, align=1)

    return types.void(array, types.int64, types.uint64, types.uint8), emit
