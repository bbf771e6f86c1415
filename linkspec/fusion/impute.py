"""Draw what each record lacks, given all that it has.

Every random number is a hash of the record's key and of what it is for. So a batch of any size, in any
order and on any machine, gives each record the same values.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from linkspec.fusion.data import MISSING, Flags, Floats, Ints, Rule, Variable, ravel
from linkspec.fusion.network import Network, Regression, Table
from linkspec.linkage.arrays import scramble

Keys = NDArray[np.uint64]
Wanted = Mapping[int, Flags]  # for each field, the rows in which it is to be drawn

SWEEPS = 25
ATTEMPTS = 12  # to satisfy every rule
_RANKED = 48  # donors among which another file's field picks one by rank
_NEVER = 1e-30  # in place of a probability of 0, so that a chain can leave a state that the fit never saw


@dataclass(frozen=True)
class Records:
    """A number has both a value and, in `codes`, its class."""

    keys: Keys
    codes: dict[int, Ints]
    values: dict[int, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, rows: Ints, fields: Sequence[int] | None = None) -> Records:
        fields = list(self.codes) if fields is None else fields
        codes = {v: self.codes[v][rows] for v in fields}
        return Records(self.keys[rows], codes, {v: self.values[v][rows] for v in fields if v in self.values})

    def put(self, rows: Ints, other: Records) -> None:
        for v, codes in other.codes.items():
            self.codes[v][rows] = codes
        for v, values in other.values.items():
            self.values[v][rows] = values

    def clear(self, v: int, rows: Flags | Ints) -> None:
        self.codes[v][rows] = MISSING
        if v in self.values:
            self.values[v][rows] = np.nan

    def stream(self, *purpose: int) -> Records:
        """The same arrays, with random numbers of their own."""
        return Records(mixed(self.keys, *purpose), self.codes, self.values)


def mixed(keys: Keys, *numbers: int) -> Keys:
    """SplitMix64, once for each of `numbers`."""
    for number in numbers:
        keys = scramble(keys + np.uint64(number * 0x9E3779B97F4A7C15 % 2**64))
    return keys


def uniform(keys: Keys, *purpose: int) -> Floats:
    return ((mixed(keys, *purpose) >> np.uint64(12)) + 0.5) / 2**52


@dataclass(frozen=True)
class Donors:
    """Observed values of a number, in the order of their predicted means."""

    model: Regression  # on the parents that its own file has
    means: Floats
    values: Floats
    total: Floats  # the weight before each donor, and last of all the whole

    @classmethod
    def of(cls, v: int, model: Regression, records: Records, weight: Floats) -> Donors:
        usable = (records.codes[v] != MISSING) & (weight > 0)
        whole = usable & np.all([records.codes[u] != MISSING for u in (v, *model.parents)], axis=0)
        rows = np.flatnonzero(whole if whole.any() else usable)
        part = records.take(rows)
        means = model.mean(part.codes, part.values, len(part)) if whole.any() else np.zeros(len(part))
        order = np.lexsort((weight[rows], part.values[v], means))
        return cls(
            model, means[order], part.values[v][order], np.concatenate([[0], np.cumsum(weight[rows][order])])
        )

    def near(self, means: Floats, chance: Floats, widen: int) -> Floats:
        """Values of donors with the nearest means, chosen by weight. Donors who tie are all as near."""
        count = len(self.means)
        wanted = min(max(round(count ** (1 / 3)), 5) * widen, count)
        start, end = np.searchsorted(self.means, means, "left"), np.searchsorted(self.means, means, "right")
        short = end - start < wanted
        # A run of donors is the nearest until the one after it is nearer than its first.
        first = np.searchsorted((self.means[: count - wanted] + self.means[wanted:]) / 2, means)
        start = np.where(short, np.searchsorted(self.means, self.means[first], "left"), start)
        end = np.where(short, np.searchsorted(self.means, self.means[first + wanted - 1], "right"), end)
        point = self.total[start] + chance * (self.total[end] - self.total[start])
        return self.values[np.clip(np.searchsorted(self.total, point, "right") - 1, start, end - 1)]


@dataclass(frozen=True)
class Imputer:
    """One draw's parameters. It holds arrays alone, and pickles."""

    network: Network
    rules: tuple[Rule, ...] = ()
    donors: Mapping[int, Donors] = field(default_factory=dict)
    sweeps: int = SWEEPS

    def fill(self, records: Records) -> Records:
        """A copy with nothing missing, except where no value that was tried satisfies the rules."""
        waiting = np.arange(len(records))
        filled = records.take(waiting)
        for attempt in range(ATTEMPTS):
            part = records.take(waiting).stream(attempt)
            lacked = {v: codes == MISSING for v, codes in part.codes.items()}
            self._draw(part.stream(0), self.settle(part.stream(1), attempt), widen=2**attempt)
            blamed = [(v, rule.broken_by(part.codes) & lacked[v]) for rule in self.rules for v in rule.fields]
            failed = np.zeros(len(part), dtype=bool)
            for v, rows in blamed:
                part.clear(v, rows)
                failed |= rows
            filled.put(waiting, part)
            waiting = waiting[failed]
            if not len(waiting):
                break
        return filled

    def settle(self, records: Records, attempt: int = 0) -> Wanted:
        """Draw, in place, the missing values that have an observed one below them. Gives the others."""
        order, parents = self.network.order, self.network.parents
        lacked = {v: records.codes[v] == MISSING for v in order}
        tied = {v: np.zeros(len(records), dtype=bool) for v in order}
        for v in reversed(order):
            for parent in parents[v]:
                tied[parent] |= lacked[parent] & (tied[v] | ~lacked[v])
        self._draw(records, tied, widen=2**attempt)
        # One category alone is drawn exactly by one Gibbs step. The rest need a chain.
        effort = sum(tied[v] * (2 if v in records.values else 1) for v in order)
        for rows, sweeps in ((np.flatnonzero(effort == 1), 1), (np.flatnonzero(effort > 1), self.sweeps)):
            if len(rows):
                part = records.take(rows)
                wanted = {v: tied[v][rows] for v in order if tied[v][rows].any()}
                for sweep in range(sweeps):
                    self._sweep(part.stream(len(order), sweep), wanted, jump=sweeps > 1)
                records.put(rows, part)
        return {v: lacked[v] & ~tied[v] for v in order}

    def _draw(self, records: Records, wanted: Wanted, widen: int = 1) -> None:
        """From each field's distribution given its parents, parents first."""
        for v in self.network.order:
            if v not in wanted or not wanted[v].any():
                continue
            node, rows = self.network.nodes[v], np.flatnonzero(wanted[v])
            ruled = [u for rule in self.rules if v in rule.fields for u in rule.fields]
            part = records.take(rows, sorted({*node.parents, *ruled}))
            if isinstance(node, Table):
                chances = self._permitted(part, v, node.given(part.codes, len(part)))
                records.codes[v][rows] = _pick(chances, uniform(part.keys, v))
            else:
                values = self._donated(part, v, node, widen)
                if ruled and widen == 2 ** (ATTEMPTS - 1):
                    values = self._nearest_permitted(part, v, values)
                records.values[v][rows] = values
                records.codes[v][rows] = self.network.variables[v].classes(values)

    def _permitted(self, records: Records, v: int, chances: Floats) -> Floats:
        allowed = np.ones(chances.shape[1], dtype=bool)
        for rule in self.rules:
            if v in rule.fields:
                others = tuple(records.codes[u] for u in rule.fields if u != v)
                undecided = np.any([codes == MISSING for codes in others], axis=0)
                allowed = allowed & (
                    np.moveaxis(rule.allowed, rule.fields.index(v), -1)[others] | undecided[..., None]
                )
        return chances if allowed.all() else (chances + _NEVER) * (allowed + _NEVER**2)

    def _nearest_permitted(self, records: Records, v: int, values: Floats) -> Floats:
        """The last resort, where few donors satisfy a rule: the nearest class that has one who does."""
        variable, offered = self.network.variables[v], np.sort(self.donors[v].values)
        classes, first = np.unique(variable.classes(offered), return_index=True)
        permitted = self._permitted(records, v, np.ones((len(values), variable.size))) > 0.5
        gaps = np.where(permitted[:, classes], abs(offered[first] - values[:, None]), np.inf)
        kept = permitted[np.arange(len(values)), variable.classes(values)]
        return np.where(kept, values, offered[first][gaps.argmin(axis=1)])

    def _donated(self, records: Records, v: int, node: Regression, widen: int) -> Floats:
        donors = self.donors[v]
        means = donors.model.mean(records.codes, records.values, len(records))
        if node.parents == donors.model.parents or donors.model.variance <= 0:
            return donors.near(means, uniform(records.keys, v), widen)
        # No donor has the other file's fields. They set the rank, among near donors, of the value taken.
        shift = node.mean(records.codes, records.values, len(records)) - means
        score = (shift + np.sqrt(node.variance) * ndtri(uniform(records.keys, v))) / np.sqrt(
            donors.model.variance
        )
        chances = (np.arange(_RANKED)[:, None] + uniform(records.keys, v, 0)) / _RANKED
        ranked = np.sort(donors.near(means, chances, 3 * widen), axis=0)
        return ranked[np.minimum((ndtr(score) * _RANKED).astype(int), _RANKED - 1), np.arange(len(records))]

    def _sweep(self, records: Records, wanted: Wanted, jump: bool) -> None:
        if jump:
            # All at once: fields that settle one another cannot move one at a time.
            self._metropolis(records.stream(0), wanted)
        for v, flags in wanted.items():
            rows = np.flatnonzero(flags)
            part = records.take(rows).stream(1, v)
            if v in records.values:
                self._metropolis(part, {v: np.ones(len(rows), dtype=bool)})
            else:
                self._gibbs(part, v)
            records.put(rows, part.take(np.arange(len(rows)), [v]))

    def _gibbs(self, records: Records, v: int) -> None:
        scores = np.log(self.network.table(v).given(records.codes, len(records)) + _NEVER)
        for label in range(scores.shape[1]):
            records.codes[v][:] = label
            for child in self._children([v]):
                scores[:, label] += self._likelihood(records, child)
        chances = self._permitted(records, v, np.exp(scores - scores.max(axis=1, keepdims=True)))
        records.codes[v][:] = _pick(chances, uniform(records.keys, 0))

    def _metropolis(self, records: Records, wanted: Wanted) -> None:
        proposal = records.take(np.arange(len(records)))
        for v, flags in wanted.items():
            proposal.clear(v, flags)
        self._draw(proposal.stream(0), wanted)
        odds = np.zeros(len(records))
        for child in self._children(list(wanted)):
            change = self._likelihood(proposal, child) - self._likelihood(records, child)
            odds += np.where(wanted.get(child, False), 0, change)
        for rule in self.rules:
            odds += 1e3 * (1.0 * rule.broken_by(records.codes) - rule.broken_by(proposal.codes))
        rows = np.flatnonzero(np.log(uniform(records.keys, 1)) < odds)
        records.put(rows, proposal.take(rows, list(wanted)))

    def _children(self, fields: Sequence[int]) -> list[int]:
        return [v for v, parents in self.network.parents.items() if any(u in parents for u in fields)]

    def _likelihood(self, records: Records, v: int) -> Floats:
        """The log of it; 0 where `v` is still to be drawn."""
        node, known = self.network.nodes[v], records.codes[v] != MISSING
        if isinstance(node, Table):
            index = ravel(records.codes, (*node.parents, v), node.probability.shape, len(records))
            return np.log(node.probability.ravel()[index * known] + _NEVER) * known
        gap = records.values[v] - node.mean(records.codes, records.values, len(records))
        return np.where(known, -(gap**2) / (2 * _floored(node, self.network.variables[v])), 0)


def _floored(node: Regression, variable: Variable) -> float:
    return max(node.variance, 1e-12 * variable.scale**2)


def _pick(chances: Floats, chance: Floats) -> Ints:
    total = np.cumsum(chances, axis=1)
    return np.asarray((total[:, :-1] < (chance * total[:, -1])[:, None]).sum(axis=1))
