"""The ways in which a file's columns might be read as a field. Pairing picks among them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from linkspec.catalogue.date_formats import FIRST_YEAR
from linkspec.compiler.spellings import Spelling
from linkspec.jobs.spelling_rules import Doubt, Tally, date_spelling, number_spelling
from linkspec.language.names import as_typed
from linkspec.starting.columns import TITLES, Column, File
from linkspec.starting.guessing import named_role
from linkspec.starting.roles import TYPE_OF_ROLE

TallyOf = Callable[[Column, str], Tally]  # of the column's spellings as a `date` or a `number`

# Above this share of records with some parts of a date but not all, the parts are better compared singly.
_MOST_PARTIAL_DATES = 0.02
_LAST_POSTCODE = r"[ ,]([A-Za-z]{1,2}\d\w? ?\d[A-Za-z]{2}|\d{4,6})\D*$"


@dataclass(frozen=True, eq=False)
class Reading:
    expression: str
    role: str
    columns: tuple[Column, ...]
    half: int | None = None  # of a whole name: 0 for its start, 1 for its end
    makeshift: bool = False  # to be used only against a file that has the value in a column of its own
    borrowed: bool = False  # from a column that is still there for another field
    spelling: Spelling | None = None  # of a bare column of dates or numbers
    note: str = ""  # a guess that the author should check

    @property
    def type(self) -> str:
        return TYPE_OF_ROLE[self.role]

    @property
    def is_bare(self) -> bool:
        return self.expression == as_typed(self.columns[0].name)

    @property
    def is_wordy(self) -> bool:
        """Whether its words mean something singly, as those of a code or a date do not."""
        return self.type in ("given_name", "family_name", "name", "text", "address", "place", "list")

    @property
    def claims(self) -> set[tuple[Column, int]]:
        """No two fields may have one of these in common."""
        if self.borrowed:
            return {(self.columns[0], -1)}
        return {(column, half) for column in self.columns for half in (0, 1) if self.half in (None, half)}


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def find_readings(file: File, tally_of: TallyOf) -> list[Reading]:
    """The likelier of two readings comes first. Sets the file's decimal mark where a run would ask for it."""
    columns = [column for column in file.columns if column.name not in file.left_out]
    numbers = _number_spellings(
        file, [c for c in columns if TYPE_OF_ROLE[file.roles[c]] == "number"], tally_of
    )
    by_role = {role: [column for column in columns if file.roles[column] == role] for role in TYPE_OF_ROLE}
    readings = [*_whole_dates(by_role), *_points(by_role)]
    for column in columns:
        role, name = file.roles[column], as_typed(column.name)
        if TYPE_OF_ROLE[role] == "date":
            dates = list(_dates(column, role, tally_of(column, "date")))
            readings += [*dates, Reading(f"year({dates[0].expression})", "year", (column,), makeshift=True)]
            continue
        if role in ("full_name", "name", "words") and column.has_few_words:
            readings += _name_parts(column, makeshift=role != "full_name")
        if role == "address" and column.words >= 3.5:
            postcode = f'extract({name}, "{_LAST_POSTCODE}")'
            readings.append(Reading(postcode, "postcode", (column,), makeshift=True, borrowed=True))
        readings.append(Reading(name, role, (column,), spelling=numbers.get(column)))
    return readings


def _number_spellings(file: File, columns: list[Column], tally_of: TallyOf) -> dict[Column, Spelling]:
    tallies = {column: tally_of(column, "number") for column in columns if column.share("whole") < 1}
    commas = any(tally.count("comma") > tally.count("point") for tally in tallies.values())
    spellings = {}
    for column, tally in tallies.items():
        try:
            spellings[column] = number_spelling(tally, file.options.get("decimal"), commas)
        except Doubt:
            spellings[column] = Spelling(decimal=file.options.setdefault("decimal", "," if commas else "."))
    return spellings


def _dates(column: Column, role: str, tally: Tally) -> Iterator[Reading]:
    name = as_typed(column.name)
    try:
        yield Reading(name, role, (column,), spelling=date_spelling(tally))
    except Doubt as doubt:
        choices = [(formats, meaning.partition(",")[0]) for formats, meaning in doubt.choices]
        day_first, month_first = tally.count("day_first"), tally.count("month_first")
        if day_first and month_first and len(choices) == 2:
            (first, order), (second, _) = choices if day_first >= month_first else choices[::-1]
            choices = [([*first, *second], f"{order} where both orders fit, as the column has both")]
        for formats, meaning in choices:
            if formats == ["excel"]:
                meaning = "as Excel's serial numbers"
            elif "%y" in formats[0]:
                meaning += f", with years from {FIRST_YEAR} to {FIRST_YEAR + 99}"
            expression = f"parse_date({name}, {', '.join(map(quoted, formats))})"
            yield Reading(
                expression, role, (column,), note=f"{name} is read {meaning}; its values do not settle that"
            )


def _whole_dates(by_role: dict[str, list[Column]]) -> Iterator[Reading]:
    for day, month in zip(by_role["day"], by_role["month"], strict=False):
        if by_role["year"]:
            parts = (min(by_role["year"], key=lambda year: abs(year.place - month.place)), month, day)
            names = [as_typed(part.name) for part in parts]
            expression = f"date({', '.join(names)})"
            if month.mostly("month"):
                expression = 'parse_date(concat({}, " ", {}, " ", {}), "%Y %b %d")'.format(*names)
            fullest = max(part.filled for part in parts)
            partial = sum(fullest - part.filled for part in parts) > _MOST_PARTIAL_DATES * fullest
            yield Reading(expression, "date", parts, makeshift=partial)


def _points(by_role: dict[str, list[Column]]) -> Iterator[Reading]:
    pairs = list(zip(by_role["latitude"], by_role["longitude"], strict=False))
    # With no heading to go by: neighbours with more decimals than any price or measure has.
    fine = [c for c in by_role["number"] if c.share("degrees") >= 0.7 and not named_role(c)]
    pairs += [
        (lat, lon)
        for lat in fine
        for lon in fine
        if lon.place == lat.place + 1 and lat.share("polar") >= 0.99
    ]
    for lat, lon in pairs:
        if lat.share("polar") >= 0.9:
            yield Reading(f"point({as_typed(lat.name)}, {as_typed(lon.name)})", "point", (lat, lon))


def _name_parts(column: Column, makeshift: bool) -> Iterator[Reading]:
    """Given names and surnames go wrong in different ways, and only one is shared by a household."""
    name, commas = as_typed(column.name), column.share("one_comma")
    title = rf"(?:(?:{TITLES})\.? +)?" if column.share("titled") >= 0.02 else ""
    text = f"lower({name})" if title else name
    first = rf'extract({text}, "^{title}(\S+)")' if title else f'split({name}, " ", 1)'
    last = rf'extract({name}, "\S+$")'
    starts, ends = [first], [last]
    if column.words > 2.02:
        starts.append(rf'extract({text}, "^{title}(.+) ")')
        ends.append(rf'extract({text}, "^{title}\S+ (.+)")')
    roles = ["given_name", "surname"]
    before, after = (f'split({name}, ",", {part})' for part in (1, 2))
    if commas >= 0.95:
        starts, ends = [after], [before]
    elif commas >= 0.05:
        starts, ends = ([f'if(contains({name}, ","), {a}, {b})'] for a, b in ((after, first), (before, last)))
    elif column.share("given_last") > 2 * column.share("given_first") + 0.05:
        roles.reverse()
    for half, expressions in enumerate((starts, ends)):
        for number, expression in enumerate(expressions):
            yield Reading(expression, roles[half], (column,), half, makeshift=makeshift or number > 0)
