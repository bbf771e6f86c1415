"""Slips of the finger, eye and ear, on whole arrays of ASCII text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm", "1234567890")
LOOK_OR_SOUND_ALIKE = "ae ou iy ck sz mn bp dt fv gj hb lt uv rn 17 38 56 49 08"


def _confusions() -> np.ndarray:
    """For each byte: the key to its left, the key to its right, and a character that is taken for it."""
    table = np.tile(np.arange(256, dtype=np.uint8), (3, 1))
    for case in (str.lower, str.upper):
        for row in KEYBOARD:
            keys = np.frombuffer(case(row).encode(), np.uint8)
            table[0, keys] = table[2, keys] = np.r_[keys[1], keys[:-1]]
            table[1, keys] = np.r_[keys[1:], keys[-2]]
        for one, other in case(LOOK_OR_SOUND_ALIKE).encode().split():
            table[2, one], table[2, other] = other, one
    return table


CONFUSIONS = _confusions()


def mistype(rng: np.random.Generator, text: pa.Array) -> pa.Array:
    """Each value with a character replaced, dropped, added, doubled or swapped with the next."""
    size = len(text)
    length = pc.binary_length(text).to_numpy()
    width = int(length.max(initial=0)) + 2
    padded = pc.ascii_rpad(text, width, " ").cast(pa.binary(width))
    letters = np.frombuffer(padded.buffers()[1], np.uint8, size * width).reshape(size, width)

    replaced, dropped, added, doubled, swapped = range(5)
    kind = np.where(length < 3, replaced, rng.choice(5, size, p=[0.42, 0.22, 0.1, 0.1, 0.16]))
    # People get the first character wrong less often than the others.
    at = (rng.random(size) ** 0.75 * (length - (kind == swapped))).astype(int)

    offset = np.arange(width, dtype=np.int16) - at[:, None].astype(np.int16)
    source = np.tile(np.arange(width, dtype=np.int16), (size, 1))
    source += (kind == dropped)[:, None] & (offset >= 0)
    source -= np.isin(kind, (added, doubled))[:, None] & (offset > 0)
    source += (kind == swapped)[:, None] & (offset == 0)
    source -= (kind == swapped)[:, None] & (offset == 1)
    typed = np.take_along_axis(letters, np.minimum(source, width - 1), axis=1)

    rows = np.flatnonzero(np.isin(kind, (replaced, added)))
    columns = at[rows] + (kind[rows] == added)
    typed[rows, columns] = CONFUSIONS[rng.integers(3, size=len(rows)), typed[rows, columns]]
    padded = pa.Array.from_buffers(pa.binary(width), size, [None, pa.py_buffer(typed)])
    return pc.ascii_trim_whitespace(padded.cast(pa.string()))


def misdate(rng: np.random.Generator, dates: np.ndarray) -> np.ndarray:
    """Each date with a wrong digit, day and month swapped, the year out by one, or 1 January put for it.

    A form takes no impossible date, so one of those becomes a gap.
    """
    size = len(dates)
    months = dates.astype("datetime64[M]")
    year, month = np.divmod(months.astype(int), 12)
    year, month, day = year + 1970, month + 1, (dates - months).astype(int) + 1

    digit, swapped, year_out, placeholder = range(4)
    kind = rng.choice(4, size, p=[0.4, 0.3, 0.15, 0.15])
    kind[(kind == swapped) & ((day > 12) | (day == month))] = digit
    day, month = np.where(kind == swapped, (month, day), (day, month))
    year += (kind == year_out) * rng.choice([-1, 1], size)

    number = np.where(kind == placeholder, year * 10_000 + 101, year * 10_000 + month * 100 + day)
    unit = rng.choice([1, 10, 100, 10_000, 100_000], size, p=[0.3, 0.15, 0.2, 0.25, 0.1])
    base = np.where(unit == 10, 3, 10)
    old = number // unit % 10
    number += (kind == digit) * ((old + rng.integers(1, base)) % base - old) * unit

    year, month, day = number // 10_000, number // 100 % 100, number % 100
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    written = months.astype("datetime64[D]") + (day - 1)
    possible = (month >= 1) & (month <= 12) & (written.astype("datetime64[M]") == months)
    return np.where(possible, written, np.datetime64("NaT", "D"))
