"""Compiled k-nearest-neighbour votes for many feature subsets.

The answer is that of a brute-force search in double precision. Three things make it quick:

1. Rows that agree on the chosen features merge into one *pattern*, so ties cost little.
2. One single-precision matrix product gives rough distances for a block of queries.
3. Only patterns within rounding error of the k-th rough distance are measured exactly.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from survsel.compiling import kernel

TIE_TOLERANCE = 1e-9  # squared distances this close, relatively, differ by rounding alone
_BLOCK = 32  # queries handled side by side, in vector lanes
_TILE = 4  # training patterns multiplied at a time
_SINGLE_EPSILON = 2.0**-23
_FAR = 1e37


@kernel
def _merge_rows(rows: np.ndarray, columns: np.ndarray, pattern_of: np.ndarray, first_row: np.ndarray) -> int:
    """Give each row its pattern and each pattern its first row; return how many there are."""
    n_slots = 16
    while n_slots < 8 * len(rows):
        n_slots *= 2
    slots = np.empty(n_slots, np.int32)
    for slot in range(n_slots):
        slots[slot] = -1
    n_patterns = 0
    for i in range(len(rows)):
        key = np.uint64(0)
        for j in columns:
            key = (key + np.float64(rows[i, j]).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            key ^= key >> np.uint64(32)
        slot = int(np.int64(key)) & (n_slots - 1)
        while slots[slot] >= 0:
            other = first_row[slots[slot]]
            same = True
            for j in columns:
                same &= rows[i, j] == rows[other, j]
            if same:
                break
            slot = (slot + 1) & (n_slots - 1)
        if slots[slot] < 0:
            slots[slot] = n_patterns
            first_row[n_patterns] = i
            n_patterns += 1
        pattern_of[i] = slots[slot]
    return n_patterns


@kernel
def _block_rows(n: int) -> np.ndarray:
    """Allocate (n, _BLOCK) singles on a 64-byte boundary, so no vector straddles cache lines."""
    spare = np.empty(n * _BLOCK + 16, np.float32)
    start = -np.int64(spare.ctypes.data) % 64 // 4
    return spare[start : start + n * _BLOCK].reshape((n, _BLOCK))


@intrinsic
def _multiply_tile(_context: Any, left: Any, first: Any, right: Any, rough: Any, least: Any) -> Any:
    """Do ``rough[rows] = left[rows] @ right`` for a tile of rows, and lower ``least`` to them.

    Written in LLVM's portable vector types because numba cannot keep the sums in registers.
    A BLAS product would need a second pass for the minima.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        left, right, rough, least = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 2, 3, 4)
        )
        lanes = ir.VectorType(ir.FloatType(), _BLOCK)
        lane_zero = ir.Constant(ir.VectorType(ir.IntType(32), _BLOCK), None)
        depth = builder.extract_value(left.shape, 1)
        rows = [builder.add(args[1], depth.type(i)) for i in range(_TILE)]
        sums = [cgutils.alloca_once_value(builder, lanes(None)) for _ in rows]

        def block_row(array: Any, row: Any) -> Any:
            start = builder.gep(array.data, [builder.mul(row, row.type(_BLOCK))])
            return builder.bitcast(start, lanes.as_pointer())

        with cgutils.for_range(builder, depth) as loop:
            across = builder.load(block_row(right, loop.index), align=4)
            for row, total in zip(rows, sums, strict=True):
                cell = builder.gep(left.data, [builder.add(builder.mul(row, depth), loop.index)])
                factor = builder.insert_element(lanes(None), builder.load(cell), depth.type(0))
                factor = builder.shuffle_vector(factor, factor, lane_zero)
                term = builder.fmul(factor, across, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        lowest = builder.load(block_row(least, depth.type(0)), align=4)
        for row, total in zip(rows, sums, strict=True):
            value = builder.load(total)
            builder.store(value, block_row(rough, row), align=4)
            lowest = builder.select(builder.fcmp_ordered("<", value, lowest), value, lowest)
        builder.store(lowest, block_row(least, depth.type(0)), align=4)

    return types.void(left, types.intp, right, rough, least), generate


@kernel
def _count_neighbours(
    train: np.ndarray,
    train_rows: np.ndarray,
    members: np.ndarray,
    queries: np.ndarray,
    query_rows: np.ndarray,
    columns: np.ndarray,
    k: int,
    counts: np.ndarray,
) -> None:
    """Count by class the rows nearer than the k-th (``counts[q, 0]``) and level with it (1)."""
    width, n_patterns, n_classes = len(columns), len(train_rows), members.shape[1] - 1
    group_size = _TILE
    while group_size * group_size * k * 2 < n_patterns:
        group_size += _TILE
    n_groups = (n_patterns + group_size - 1) // group_size

    # |t - q|^2 - |q|^2 = (t, |t|^2) . (-2q, 1). Rows that pad the last group lie far away.
    left = np.empty((n_groups * group_size, width + 1), np.float32)
    largest_norm = 0.0
    for p in range(len(left)):
        norm = 0.0
        for j in range(width):
            value = train[train_rows[p], columns[j]] if p < n_patterns else 0.0
            left[p, j] = value
            norm += value * value
        left[p, width] = norm if p < n_patterns else 2 * _FAR
        largest_norm = norm if norm > largest_norm else largest_norm

    right, rough, smallest = _block_rows(width + 1), _block_rows(len(left)), _block_rows(k)
    minima, least = np.empty((_BLOCK, n_groups), np.float32), _block_rows(1)[0]
    slack, exact, nearest = np.empty(_BLOCK), np.empty(len(left)), np.empty(k)
    near_groups, near = np.empty(n_groups, np.uint32), np.empty(len(left), np.uint32)
    for start in range(0, len(query_rows), _BLOCK):
        n_lanes = min(_BLOCK, len(query_rows) - start)
        for lane in range(_BLOCK):
            row = query_rows[start + lane if lane < n_lanes else start]
            norm = 0.0
            for j in range(width):
                value = queries[row, columns[j]]
                right[j, lane] = -2.0 * value
                norm += value * value
            right[width, lane] = 1.0
            slack[lane] = 2 * (width + 4) * _SINGLE_EPSILON * (largest_norm + norm)

        # k groups hold k patterns, so the k-th least group minimum bounds the k-th distance.
        for rank in range(k):
            for lane in range(_BLOCK):
                smallest[rank, lane] = _FAR
        for group in range(n_groups):
            for lane in range(_BLOCK):
                least[lane] = _FAR
            for p in range(group * group_size, (group + 1) * group_size, _TILE):
                _multiply_tile(left, p, right, rough, least)  # type: ignore[call-arg]  # numba passes the context
            for lane in range(_BLOCK):
                minima[lane, group] = least[lane]
            for rank in range(k):
                for lane in range(_BLOCK):
                    a, b = smallest[rank, lane], least[lane]
                    smallest[rank, lane] = a if a < b else b
                    least[lane] = a if a > b else b

        for lane in range(n_lanes):
            q, row = start + lane, query_rows[start + lane]
            bound = np.float32(smallest[k - 1, lane] + slack[lane])
            # Always store, sometimes advance: a branch here would be mispredicted.
            n_near_groups = n_near = np.uint64(0)
            for group in range(np.uint64(n_groups)):
                near_groups[n_near_groups] = group
                n_near_groups += np.uint64(minima[lane, group] <= bound)
            for g in range(n_near_groups):
                first = np.uint64(near_groups[g]) * np.uint64(group_size)
                for offset in range(np.uint64(group_size)):
                    near[n_near] = first + offset
                    n_near += np.uint64(rough[first + offset, lane] <= bound)

            for rank in range(k):
                nearest[rank] = np.inf
            for i in range(n_near):
                other = train_rows[near[i]]
                distance = 0.0
                for j in columns:
                    gap = train[other, j] - queries[row, j]
                    distance += gap * gap
                exact[i] = distance
                for _ in range(min(k, members[near[i], n_classes])):
                    carried = distance
                    for rank in range(k):
                        held = nearest[rank]
                        nearest[rank] = held if held < carried else carried
                        carried = held if held > carried else carried

            low, high = nearest[k - 1] * (1 - TIE_TOLERANCE), nearest[k - 1] * (1 + TIE_TOLERANCE)
            for c in range(n_classes):
                nearer = within = 0
                for i in range(n_near):
                    nearer += members[near[i], c] * (exact[i] < low)
                    within += members[near[i], c] * (exact[i] <= high)
                counts[q, 0, c], counts[q, 1, c] = nearer, within - nearer


@kernel
def predict_classes(
    train: np.ndarray,
    classes: np.ndarray,
    n_classes: int,
    queries: np.ndarray,
    leave_one_out: bool,
    masks: np.ndarray,
    n_neighbors: int,
) -> np.ndarray:
    """Predict each query's class under each mask.

    Parameters
    ----------
    train, queries : float64 arrays of shapes (n, n_features) and (n_queries, n_features)
        Finite and scaled, with the training rows near the origin.
    classes : int64 array of shape (n,)
        Class of each training row, from 0 to ``n_classes - 1``.
    leave_one_out : bool
        The queries are the training rows, and none votes for itself.
    masks : bool array of shape (m, n_features)

    Returns
    -------
    int32 array of shape (m, n_queries)
    """
    predicted = np.empty((len(masks), len(queries)), np.int32)
    chosen = np.empty(train.shape[1], np.uint32)
    train_pattern, train_rows = np.empty(len(train), np.uint32), np.empty(len(train), np.uint32)
    query_pattern, query_rows = train_pattern, train_rows
    if not leave_one_out:
        query_pattern = np.empty(len(queries), np.uint32)
        query_rows = np.empty(len(queries), np.uint32)
    members = np.empty((len(train), n_classes + 1), np.int32)  # rows by class, then in all
    counts = np.empty((len(queries), 2, n_classes), np.int32)
    for m in range(len(masks)):
        width = 0
        for j in range(train.shape[1]):
            chosen[width] = j
            width += masks[m, j]
        columns = chosen[:width]
        n_train = n_query = _merge_rows(train, columns, train_pattern, train_rows)
        if not leave_one_out:
            n_query = _merge_rows(queries, columns, query_pattern, query_rows)
        for p in range(n_train):
            for c in range(n_classes + 1):
                members[p, c] = 0
        for i in range(len(train)):
            members[train_pattern[i], classes[i]] += 1
            members[train_pattern[i], n_classes] += 1
        _count_neighbours(
            train,
            train_rows[:n_train],
            members,
            queries,
            query_rows[:n_query],
            columns,
            n_neighbors + leave_one_out,
            counts,
        )

        for i in range(len(queries)):
            q = query_pattern[i]
            n_nearer = n_level = 0
            for c in range(n_classes):
                n_nearer += counts[q, 0, c]
                n_level += counts[q, 1, c]
            # A row is at distance 0 from itself: among the nearer rows, if there are any.
            self_nearer = np.int64(leave_one_out and n_nearer > 0)
            self_level = leave_one_out - self_nearer
            own = classes[i] if leave_one_out else -1
            spare = n_neighbors - (n_nearer - self_nearer)
            winner, most = 0, -1
            for c in range(n_classes):
                # Level rows share the spare votes; whole numbers keep equal totals equal.
                votes = (counts[q, 0, c] - self_nearer * (c == own)) * (n_level - self_level)
                votes += (counts[q, 1, c] - self_level * (c == own)) * spare
                if votes > most:
                    winner, most = c, votes
            predicted[m, i] = winner
    return predicted
