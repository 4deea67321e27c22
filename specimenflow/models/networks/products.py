"""Small matrix products for the compiled kernel.

BLAS first repacks its operands, and on processors that it does not recognise it uses half the
vector width. At 50 × 100 × 100 that more than doubles the time.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

# A tile's sums fill ten AVX-512 registers. Other processors lack the room, and use BLAS.
_ROWS, _LANES = 10, 16
_HAS_AVX512 = bool(binding.get_host_cpu_features().get("avx512f"))


@njit(cache=True)
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """`out = left @ right` in single precision. Either operand may be a transposed view."""
    rows, columns = out.shape
    if not _HAS_AVX512 or rows < _ROWS or columns < _LANES:
        np.dot(left, right, out)
        return
    by_rows = _by_rows(right)
    # The last tile overlaps its neighbour instead of running over the edge.
    for column in range(0, columns, _LANES):
        for row in range(0, rows, _ROWS):
            _tile(left, by_rows, out, min(row, rows - _ROWS), min(column, columns - _LANES))


@njit(cache=True)
def _by_rows(matrix: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(matrix)


@intrinsic
def _tile(_: Any, left: Any, right: Any, out: Any, row: Any, column: Any) -> tuple[Any, Any]:
    """Fill the tile of `out` that starts at `row` and `column`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), _LANES)
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), _LANES), None)
        arrays = [
            context.make_array(signature.args[i])(context, builder, values[i]) for i in range(3)
        ]
        rows = [builder.add(values[3], values[3].type(offset)) for offset in range(_ROWS)]

        def address(operand: int, *index: Any) -> Any:
            kind = signature.args[operand]
            return cgutils.get_item_pointer(context, builder, kind, arrays[operand], index)

        def lanes(operand: int, row: Any) -> Any:
            return builder.bitcast(address(operand, row, values[4]), vector.as_pointer())

        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(arrays[1].shape, 0)) as loop:
            across = builder.load(lanes(1, loop.index), align=4, typ=vector)
            for row, total in zip(rows, sums, strict=True):
                factor = builder.load(address(0, row, loop.index))
                spread = builder.insert_element(vector(None), factor, ir.IntType(32)(0))
                spread = builder.shuffle_vector(spread, spread, zeros)
                product = builder.fmul(spread, across, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), lanes(2, row), align=4)

    return types.void(left, right, out, row, column), emit
