"""A short vector of doubles as a numba type, with the arithmetic of a float.

Loops written with it keep their sums in registers across an inner loop of unknown length, which LLVM's own
vectoriser will not do. LLVM maps the vector to whatever registers the processor has. In arithmetic between two
widths, the narrower is repeated.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
# Two registers' worth, so that the processor always has a second operation to start while it waits for the first.
WIDE = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
# The rows of a matrix that a product works on at once, each in WIDTH lanes.
ROWS = 2 * WIDE // WIDTH
_I32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes{width}")
        self.width = width


def vector_of(width: int) -> Any:
    return ir.VectorType(ir.DoubleType(), width)


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, vector_of(kind.width))


def shuffled(builder: Any, order: list[int], vector: Any, second: Any = None) -> Any:
    return builder.shuffle_vector(vector, second or vector, ir.Constant(ir.VectorType(_I32, len(order)), order))


def widened(context: Any, builder: Any, value: Any, kind: Any, width: int) -> Any:
    if not isinstance(kind, Lanes):
        number = context.cast(builder, value, kind, types.float64)
        value = builder.insert_element(vector_of(1)(None), number, _I32(0))
    count = value.type.count
    return value if count == width else shuffled(builder, [lane % count for lane in range(width)], value)


def _widest(*kinds: Any) -> Lanes | None:
    return max((kind for kind in kinds if isinstance(kind, Lanes)), key=lambda kind: kind.width, default=None)


def _operands(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    pairs = zip(arguments, signature.args, strict=True)
    return [widened(context, builder, *pair, signature.return_type.width) for pair in pairs]


def _spreader(width: int) -> Any:
    @intrinsic
    def spread(_: Any, value: Any) -> Any:
        """The same number in every lane; lanes of this width stay as they are."""
        return Lanes(width)(value), lambda *call: _operands(*call)[0]

    return spread


spread, spread_wide, spread_rows = _spreader(WIDTH), _spreader(WIDE), _spreader(ROWS * WIDTH)


def _fold(builder: Any, vector: Any, run: int) -> Any:
    """The sum of each run of lanes, by halves."""
    while run := run // 2:
        lanes = range(vector.type.count)
        halves = (shuffled(builder, [lane for lane in lanes if lane // run % 2 == half], vector) for half in (0, 1))
        vector = builder.fadd(*halves)
    return vector


@intrinsic
def total(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(_fold(builder, arguments[0], value.width), _I32(0))

    return types.float64(value), generate


@intrinsic
def totals(_: Any, value: Any) -> Any:
    """Of each WIDTH lanes in turn."""
    return Lanes(value.width // WIDTH)(value), lambda context, builder, _, given: _fold(builder, given[0], WIDTH)


@intrinsic
def clip(_: Any, value: Any, limit: Any) -> Any:
    """A float or lanes, held within ±limit. NaN passes through."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result, bound = _operands(context, builder, signature, arguments) if _widest(value) else arguments
        for beyond, edge in ((">", bound), ("<", builder.fneg(bound))):
            result = builder.select(builder.fcmp_ordered(beyond, result, edge), edge, result)
        return result

    return value(value, limit), generate


@intrinsic
def where_above(_: Any, value: Any, threshold: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then` if value > threshold, else `otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right, *choices = _operands(context, builder, signature, arguments)
        return builder.select(builder.fcmp_ordered(">", left, right), *choices)

    return value(value, threshold, then, otherwise), generate


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    return builder.call(builder.module.declare_intrinsic(f"llvm.{name}.v{kind.count}f64", (), signature), vectors)


@intrinsic
def signed_root(_: Any, square: Any, sign: Any) -> Any:
    """The square root of `square`, with the sign of `sign`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "copysign", _call(builder, "sqrt", arguments[0]), arguments[1])

    return square(square, square), generate


@intrinsic
def low_bits_as_exponent(_: Any, value: Any) -> Any:
    """The power of two whose biased exponent is in the low bits of a float or lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = ir.VectorType(ir.IntType(64), value.width) if _widest(value) else ir.IntType(64)
        return builder.bitcast(builder.shl(builder.bitcast(arguments[0], bits), bits(52)), arguments[0].type)

    return value(value), generate


def _define(instruction: str, *operators: Any) -> None:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*_operands(context, builder, signature, arguments), flags=("contract",))

    for symbol in operators:
        type_callable(symbol)(lambda _: lambda left, right: _widest(left, right))
        for pair in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(symbol, *pair)(generate)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)


def _define_unary(symbol: Any, generate: Any) -> None:
    type_callable(symbol)(lambda _: lambda value: _widest(value))
    lower_builtin(symbol, Lanes)(lambda context, builder, signature, arguments: generate(builder, arguments[0]))


_define_unary(operator.neg, lambda builder, value: builder.fneg(value))
_define_unary(abs, lambda builder, value: _call(builder, "fabs", value))
