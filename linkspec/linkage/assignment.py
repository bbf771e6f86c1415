"""Pair probabilities when a record can have only one partner.

A matching has probability in proportion to the product of its pairs' odds. Each result here is a pair's
*shift*: the bits that its rivals take from its odds. Small groups of rivals are summed exactly. Large ones
use belief propagation, which is exact on trees but too sure of itself on short cycles, such as two twins
in both files; so the odds that two pairs could exchange partners are added to it. Every step treats
equal odds alike, so no tie is settled by the order of the records.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from linkspec.linkage.arrays import Flags, Floats, Ints, components, distinct_rows, renumber

_CAP = 300.0  # bits; keeps odds finite
_EXACT_SIDE = 6  # groups with at most this many records on their smaller side are summed exactly
_EXACT_CELLS = 2_000_000
_PRUNINGS = 3
_NOISE = 1e-13  # as a share of a sum


class Care(NamedTuple):
    negligible: float  # the odds below which a pair has no effect on its rivals
    rounds: int  # of belief propagation


FINE, ROUGH = Care(1e-6, 30), Care(3e-3, 6)


def shifts(left: Ints, right: Ints, log_odds: Floats, nodes: int, both: bool, care: Care = FINE) -> Floats:
    """Left ends have one partner at most; with `both`, right ends too. Ends are below `nodes`."""
    odds = np.exp2(np.clip(log_odds, -_CAP, _CAP))
    if not both:
        return -np.log2(1 + _others(left, odds, nodes))
    shift = np.zeros(len(odds))
    repeated = np.bincount(np.concatenate([left, right]), minlength=nodes) > 1
    contested = np.flatnonzero(repeated[left] | repeated[right])
    used, (a, b) = renumber(nodes, left[contested], right[contested])
    shift[contested] = _contest(a.astype(np.intp), b.astype(np.intp), odds[contested], len(used), care)
    return shift


def leads(ends: Ints, log_odds: Floats, nodes: int) -> Flags:
    """Whether each pair is strictly the likeliest at its end."""
    best = np.full(nodes, -np.inf)
    np.maximum.at(best, ends, log_odds)
    top = log_odds >= best[ends] - 1e-4
    return top & (np.bincount(ends[top], minlength=nodes)[ends] == 1)


def _others(ends: Ints, values: Floats, nodes: int) -> Floats:
    """The sum over the other pairs at each pair's end. Total less own would cancel to noise."""
    total = np.bincount(ends, values, nodes)[ends]
    dominant = values > 0.75 * total
    rest = np.bincount(ends, np.where(dominant, 0, values), nodes)[ends]
    return np.where(dominant, rest, total - values)


def _against(ends: Ints, values: Floats, nodes: int, margin: float) -> Floats:
    """1 + `_others` at half the cost, bounded from above or below by a `margin` for the noise."""
    rest = (np.bincount(ends, values, nodes) * (1 + margin) + 1).take(ends)
    rest -= values
    return np.maximum(rest, 1, out=rest)


def _contest(a: Ints, b: Ints, odds: Floats, nodes: int, care: Care) -> Floats:
    live = _live(a, b, odds, nodes, care.negligible)
    x, y, weights = a[live], b[live], odds[live]
    group = components(nodes, x, y)
    on_left, on_right = np.zeros(nodes, bool), np.zeros(nodes, bool)
    on_left[x], on_right[y] = True, True
    sides = np.stack([np.bincount(group, on_left), np.bincount(group, on_right)], axis=1).astype(np.int64)
    is_tree = np.bincount(group[x], minlength=len(sides)) < sides.sum(axis=1)
    is_star = sides.min(axis=1) == 1
    small = (sides.min(axis=1) <= _EXACT_SIDE) & (sides.max(axis=1) <= 2 * _EXACT_SIDE)
    exact = (small & ~is_tree)[group[x]]

    log_free, live_shift = np.zeros(nodes), np.empty(len(x))
    for chosen, rounds in ((is_star[group[x]], 1), (~is_star[group[x]] & ~exact, care.rounds)):
        used, (i, j) = renumber(nodes, x[chosen], y[chosen])
        to_a, to_b = _propagate(i, j, weights[chosen], len(used), rounds)
        rivals = (1 + _others(i, to_a, len(used))) * (1 + _others(j, to_b, len(used)))
        live_shift[chosen] = -np.log2(rivals)
        log_free[used] = -np.log2(1 + np.bincount(i, to_a, len(used)) + np.bincount(j, to_b, len(used)))
    live_shift[exact] = _sum_groups(x[exact], y[exact], weights[exact], group, sides, on_left, log_free)

    shift = log_free[a] + log_free[b]
    shift[live] = live_shift
    summed = np.zeros(len(a), bool)
    summed[live[exact]] = True
    return _with_exchanges(a, b, odds, shift, summed, nodes, care.negligible)


def _live(a: Ints, b: Ints, odds: Floats, nodes: int, negligible: float) -> Ints:
    """The pairs that can matter. Offers from below bound a pair's odds from above, ever more tightly."""
    rows, to_a, to_b = np.arange(len(a)), odds, odds
    for _ in range(_PRUNINGS):
        to_a, to_b = odds / _against(b, to_b, nodes, _NOISE), odds / _against(a, to_a, nodes, _NOISE)
        at_a, at_b = _against(a, to_a, nodes, -_NOISE), _against(b, to_b, nodes, -_NOISE)
        kept = np.flatnonzero(odds > negligible * at_a * at_b)
        rows, a, b, odds = rows[kept], a[kept], b[kept], odds[kept]
        to_a, to_b = odds / at_b[kept], odds / at_a[kept]
    return rows


def _with_exchanges(
    a: Ints, b: Ints, odds: Floats, shift: Floats, summed: Flags, nodes: int, negligible: float
) -> Floats:
    """Allow for two likely pairs having each other's partners, unless that has been `summed` exactly."""
    final = odds * np.exp2(shift)
    held = np.flatnonzero(final > 1.001)
    holder = np.full(nodes, -1)
    holder[a[held]] = holder[b[held]] = held
    cross = np.flatnonzero((holder[a] >= 0) & (holder[b] >= 0) & (holder[a] != holder[b]))
    first, second = holder[a[cross]], holder[b[cross]]
    ratio = odds[cross] / odds[first] * final[first] / (1 + final[first])
    best = np.zeros(len(a))
    np.maximum.at(best, first, ratio)
    kept = np.flatnonzero(ratio * best[second] > negligible)
    key = np.minimum(first, second)[kept] * len(a) + np.maximum(first, second)[kept]
    order = np.argsort(key)
    twice = np.flatnonzero(np.diff(key[order]) == 0)
    one, other = kept[order[twice]], kept[order[twice + 1]]
    missed = ~(summed[cross[one]] & summed[cross[other]])
    one, other = one[missed], other[missed]

    exchange, rows = np.tile(ratio[one] * ratio[other], 2), np.concatenate([one, other])
    against = np.bincount(first[rows], exchange, len(a))
    rest = 1 + np.maximum(against[first[rows]], against[second[rows]]) - exchange
    final[cross[rows]] = np.maximum(final[cross[rows]], exchange / np.maximum(rest, 1))
    final[first[rows]] = np.minimum(final[first[rows]], 1 / against[first[rows]].clip(1e-300))
    changed = np.concatenate([cross[rows], first[rows]])
    shift[changed] = np.log2(np.maximum(final[changed] / odds[changed], 1e-300))
    return shift


def _propagate(a: Ints, b: Ints, odds: Floats, nodes: int, rounds: int) -> tuple[Floats, Floats]:
    """What each pair offers its two ends: its odds, if the far end is free of other pairs."""
    to_a = odds / (1 + _others(b, odds, nodes))
    to_b = odds / (1 + _others(a, odds, nodes))
    for _ in range(rounds - 1):
        to_b = odds / (1 + _others(a, to_a, nodes))
        to_a = odds / (1 + _others(b, to_b, nodes))
    return to_a, to_b


def _sum_groups(
    a: Ints, b: Ints, odds: Floats, group: Ints, sides: Ints, on_left: Flags, log_free: Floats
) -> Floats:
    """Exact shifts, for all groups of one shape at a time. Fills in `log_free` for their nodes."""
    used, _ = renumber(len(group), a, b)
    key = 2 * group[used].astype(np.int64) + on_left[used]
    order = np.argsort(key, kind="stable")
    place = np.zeros(len(group), np.int64)
    place[used[order]] = np.arange(len(used)) - np.searchsorted(key[order], key[order])
    turned = sides[group[a], 0] < sides[group[a], 1]  # columns are the smaller side
    row, column = np.where(turned, b, a), np.where(turned, a, b)
    shapes, shape_of = distinct_rows(np.sort(sides[group[a]], axis=1))

    shift = np.empty(len(a))
    for number, (columns, rows) in enumerate(shapes.tolist()):
        pairs = np.flatnonzero(shape_of == number)
        member = np.unique(group[a[pairs]], return_inverse=True)[1]
        batch = max(1, _EXACT_CELLS // (rows << columns))
        for start in range(0, member.max() + 1, batch):
            within = (member >= start) & (member < start + batch)
            chosen, g = pairs[within], member[within] - start
            i, j = place[row[chosen]], place[column[chosen]]
            matrix = np.zeros((rows, columns, g.max() + 1))
            matrix[i, j, g] = odds[chosen]
            paired, row_free, column_free = _matchings(matrix)
            unpaired = _others(g * rows + i, paired[i, j, g], len(matrix[0, 0]) * rows) + row_free[i, g]
            shift[chosen] = np.log2(np.maximum(paired[i, j, g], 1e-300) / np.maximum(unpaired, 1e-300))
            shift[chosen] -= np.log2(odds[chosen])
            log_free[row[chosen]] = np.log2(np.maximum(row_free[i, g], 1e-300))
            log_free[column[chosen]] = np.log2(np.maximum(column_free[j, g], 1e-300))
    return shift


def _matchings(odds: Floats) -> tuple[Floats, Floats, Floats]:
    """P(pair), P(row free) and P(column free), from row × column × group odds.

    Rows are matched in turn; a partial sum is kept for each set of columns taken so far.
    """
    rows, columns, groups = odds.shape
    sets = np.arange(1 << columns)
    lacking = [sets[sets >> j & 1 == 0] for j in range(columns)]
    # Dividing each column by its largest odds keeps every product in range.
    scale = np.maximum(odds.max(axis=0), 1)
    odds = odds / scale

    after = np.ones((rows + 1, len(sets), groups))
    for j, free in enumerate(lacking):
        after[rows, free] /= scale[j]
    for i in reversed(range(rows)):
        after[i] = after[i + 1]
        for j, free in enumerate(lacking):
            after[i, free] += odds[i, j] * after[i + 1, free | 1 << j]

    before = np.zeros((len(sets), groups))
    before[0] = 1
    paired, row_free = np.empty_like(odds), np.empty((rows, groups))
    for i in range(rows):
        row_free[i] = (before * after[i + 1]).sum(axis=0)
        following = before.copy()
        for j, free in enumerate(lacking):
            taken = before[free] * odds[i, j]
            paired[i, j] = (taken * after[i + 1, free | 1 << j]).sum(axis=0)
            following[free | 1 << j] += taken
        before = following
    column_free = np.stack([(before[free] * after[rows, free]).sum(axis=0) for free in lacking])
    total = after[0, 0]
    return paired / total, row_free / total, column_free / total
