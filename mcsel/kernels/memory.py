"""Lanes to and from arrays, and arrays that suit them. There is no bounds check and no negative index."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from mcsel.kernels.lanes import ROWS, WIDE, WIDTH, Lanes, shuffled, vector_of


def _allocator(*, zeroed: bool) -> Any:
    @intrinsic
    def allocate(_: Any, shape: Any) -> Any:
        """An array that starts on a cache line. In one of numba's own, every vector may straddle two."""
        kind = types.Array(types.float64, len(shape) if isinstance(shape, types.BaseTuple) else 1, "C")

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            lengths, strides = _integers(context, builder, arguments[0], shape), [cgutils.intp_t(8)]
            for length in reversed(lengths):
                strides.insert(0, builder.mul(strides[0], length))
            array, block = (
                context.make_array(kind)(context, builder),
                context.nrt.meminfo_alloc_aligned(builder, strides[0], 64),
            )
            data = context.nrt.meminfo_data(builder, block)
            if zeroed:
                cgutils.memset(builder, data, strides[0], 0)
            populate_array(array, builder.bitcast(data, array.data.type), lengths, strides[1:], strides[-1], block)
            return array._getvalue()

        return kind(shape), generate

    return allocate


empty, zeros = _allocator(zeroed=False), _allocator(zeroed=True)


def _integers(context: Any, builder: Any, value: Any, kind: Any) -> list[Any]:
    is_tuple = isinstance(kind, types.BaseTuple)
    pairs = zip(cgutils.unpack_tuple(builder, value), kind, strict=True) if is_tuple else [(value, kind)]
    return [context.cast(builder, *pair, types.intp) for pair in pairs]


def _place(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, list[Any]]:
    """The array and the index that a call begins with."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return array, _integers(context, builder, arguments[1], signature.args[1])


def _address(context: Any, builder: Any, kind: Any, array: Any, index: list[Any], width: int) -> Any:
    return builder.bitcast(
        cgutils.get_item_pointer(context, builder, kind, array, index), vector_of(width).as_pointer()
    )


def _loader(width: int) -> Any:
    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        """The values that start at `index`."""

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, array, *_place(context, builder, signature, arguments), width)
            return builder.load(address, align=8, typ=vector_of(width))

        return Lanes(width)(array, index), generate

    return load


load, load_wide = _loader(WIDTH), _loader(WIDE)


@intrinsic
def load_rows(_: Any, matrix: Any, index: Any) -> Any:
    """WIDTH values from each of ROWS rows, side by side. The matrix's last row stands in for any beyond it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, (first, column) = _place(context, builder, signature, arguments)
        last, parts = builder.sub(builder.extract_value(array.shape, 0), first.type(1)), []
        for offset in range(ROWS):
            row = builder.add(first, first.type(offset))
            row = builder.select(builder.icmp_signed("<", row, last), row, last)
            address = _address(context, builder, matrix, array, [row, column], WIDTH)
            parts.append(builder.load(address, align=8, typ=vector_of(WIDTH)))
        while parts[1:]:
            both = list(range(2 * parts[0].type.count))
            parts = [shuffled(builder, both, *pair) for pair in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0]

    return Lanes(ROWS * WIDTH)(matrix, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *_place(context, builder, signature, arguments), value.width)
        builder.store(arguments[2], address, align=8)

    return types.void(array, index, value), generate


@intrinsic
def add_first(_: Any, array: Any, index: Any, value: Any, count: Any) -> Any:
    """Add at most `count` lanes to the values that start at `index`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *_place(context, builder, signature, arguments), value.width)
        (wanted,), vector = _integers(context, builder, arguments[3], count), arguments[2]
        with builder.if_else(builder.icmp_signed(">=", wanted, wanted.type(value.width))) as (whole, part):
            with whole:
                builder.store(builder.fadd(builder.load(address, align=8, typ=vector.type), vector), address, align=8)
            with part, cgutils.for_range(builder, wanted) as loop:
                one = builder.gep(builder.bitcast(address, ir.DoubleType().as_pointer()), [loop.index])
                builder.store(builder.fadd(builder.load(one), builder.extract_element(vector, loop.index)), one)

    return types.void(array, index, value, count), generate
