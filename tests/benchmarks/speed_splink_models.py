"""Splink's settings for each case.

Where Splink publishes an example on the data, the comparisons, blocks and training passes are that
example's, less one block on the transactions' ids, which give the truth away. `spec_blocks` then holds the
blocks of linkspec's spec if they differ. Other cases have the spec's fields and blocks, with comparisons
from Splink's library.
"""

from dataclasses import dataclass
from itertools import combinations

import splink.comparison_level_library as levels
import splink.comparison_library as library
from splink import block_on


@dataclass(frozen=True)
class Model:
    columns: str
    """A select list that prepares the fields."""
    comparisons: list
    blocks: list
    training_blocks: list
    sure_matches: list | None = None
    """Rules that find `recall` of the matches, for the prior. Without them, every record has one match."""
    recall: float = 0.8
    u_pairs: float = 1e6
    train_on_patterns: bool = True
    spec_blocks: list | None = None


def _blocks(text):
    return [block_on(*block.split()) for block in text.split("|")]


def _exact(column):
    return library.ExactMatch(column).configure(term_frequency_adjustments=True)


def households():
    # Splink assumes independent comparisons. With address, postcode and town as three, it takes housemates
    # for matches and makes nearly twice the errors, so it gets them as one.
    home = [
        levels.And(*(levels.NullLevel(column) for column in ("address", "postcode", "town"))),
        levels.And(levels.ExactMatchLevel("postcode"), levels.LevenshteinLevel("address", 4)),
        levels.ExactMatchLevel("postcode"),
        levels.LevenshteinLevel("address", 2),
        levels.LevenshteinLevel("postcode", 1),
        levels.ExactMatchLevel("town", term_frequency_adjustments=True),
        levels.ElseLevel(),
    ]
    return Model(
        columns="""given_name, surname, sex, birth_date::DATE AS birth_date, address, town,
            replace(postcode, ' ', '') AS postcode""",
        comparisons=[
            library.NameComparison("given_name"),
            library.NameComparison("surname"),
            library.ExactMatch("sex"),
            library.DateOfBirthComparison("birth_date", input_is_string=False),
            library.CustomComparison(home, "home"),
        ],
        blocks=[
            block_on(*two) for two in combinations(("given_name", "surname", "birth_date", "postcode"), 2)
        ],
        sure_matches=_blocks("given_name surname birth_date | given_name birth_date postcode"),
        training_blocks=_blocks("surname birth_date | given_name postcode"),
    )


def fake():
    near_birth = "levenshtein(l.dob::TEXT, r.dob::TEXT) <= 1"
    return Model(
        columns="first_name, surname, try_cast(dob AS DATE) AS dob, city, email",
        comparisons=[
            library.ForenameSurnameComparison("first_name", "surname"),
            library.DateOfBirthComparison("dob", input_is_string=False),
            _exact("city"),
            library.EmailComparison("email"),
        ],
        blocks=_blocks("first_name | surname | dob | email"),
        sure_matches=[
            block_on("email"),
            *(f"l.{name} = r.{name} AND {near_birth}" for name in ("first_name", "surname")),
            "l.first_name = r.first_name AND levenshtein(l.surname, r.surname) <= 2",
        ],
        recall=0.7,
        training_blocks=_blocks("dob | email | first_name surname"),
    )


_FEBRL_FIELDS = "given_name surname date_of_birth soc_sec_id street_number postcode"
_FEBRL_BLOCKS = "soc_sec_id | given_name | surname | date_of_birth | postcode"
_FEBRL_SURE = "soc_sec_id | given_name surname date_of_birth"
_SWAPPED = "l.given_name = r.surname AND l.surname = r.given_name"


def _trimmed(names):
    return ", ".join(f"nullif(trim({name}), '') AS {name}" for name in names.split())


def _febrl_comparisons(*others):
    return [
        library.NameComparison("given_name"),
        library.NameComparison("surname"),
        library.DateOfBirthComparison("date_of_birth", input_is_string=True, datetime_format="%Y%m%d"),
        _exact("street_number"),
        *others,
    ]


def febrl3():
    return Model(
        columns=_trimmed(_FEBRL_FIELDS),
        comparisons=_febrl_comparisons(
            library.DamerauLevenshteinAtThresholds("soc_sec_id", [2]), _exact("postcode")
        ),
        blocks=_blocks(_FEBRL_BLOCKS),
        sure_matches=[*_blocks(_FEBRL_SURE), f"{_SWAPPED} AND l.date_of_birth = r.date_of_birth"],
        recall=0.9,
        training_blocks=_blocks("date_of_birth | postcode"),
        train_on_patterns=False,
    )


def febrl4():
    return Model(
        columns=_trimmed(f"{_FEBRL_FIELDS} state address_1"),
        comparisons=_febrl_comparisons(
            library.DamerauLevenshteinAtThresholds("soc_sec_id", [1, 2]),
            library.DamerauLevenshteinAtThresholds("postcode", [1, 2]).configure(
                term_frequency_adjustments=True
            ),
        ),
        blocks=[
            *_blocks("given_name surname | date_of_birth | soc_sec_id | postcode"),
            *_blocks("state address_1 | street_number address_1"),
            _SWAPPED,
        ],
        spec_blocks=_blocks(_FEBRL_BLOCKS),
        sure_matches=_blocks(_FEBRL_SURE),
        training_blocks=_blocks("date_of_birth | postcode"),
    )


def essnet():
    return Model(
        columns="""pername1 AS given, pername2 AS surname, sex, dob_day, dob_mon, dob_year,
            enumcap AS address, enumpc AS postcode""",
        comparisons=[
            library.NameComparison("given"),
            library.NameComparison("surname"),
            *(library.ExactMatch(column) for column in ("sex", "dob_day", "dob_mon")),
            library.LevenshteinAtThresholds("dob_year", 1),
            library.LevenshteinAtThresholds("address", [1, 3]),
            library.LevenshteinAtThresholds("postcode", 1),
        ],
        blocks=_blocks(
            "postcode | address | given surname | dob_day dob_mon dob_year"
            " | given dob_year | surname dob_year"
        ),
        sure_matches=_blocks("given surname dob_year | dob_day dob_mon dob_year postcode"),
        recall=0.9,
        training_blocks=_blocks("dob_day dob_mon dob_year | given surname"),
    )


def transactions():
    def custom(column, tests):
        return library.CustomComparison([levels.NullLevel(column), *tests, levels.ElseLevel()], column)

    shares = [levels.PercentageDifferenceLevel("amount", share) for share in (0.01, 0.03, 0.1, 0.3)]
    delays = [levels.CustomLevel(f"booked_r - booked_l BETWEEN 0 AND {days}") for days in (1, 4, 10, 30)]
    like_memo = "substr(l.memo, 1, 3) = substr(r.memo, 1, 3)"
    like_memo_and_amount = f"{like_memo} AND l.amount / r.amount BETWEEN 0.7 AND 1.3"
    within_a_month = "abs(l.booked - r.booked) <= 30"
    return Model(
        columns="memo, amount, transaction_date AS booked",
        comparisons=[
            custom("amount", [levels.ExactMatchLevel("amount"), *shares]),
            library.LevenshteinAtThresholds("memo", [2, 6, 10]),
            custom("booked", delays),
        ],
        blocks=[
            *(
                f"{like_memo_and_amount} AND strftime(l.booked + {days}, '%Y%m') = strftime(r.booked, '%Y%m')"
                for days in (0, 15)
            ),
            block_on("substr(memo,1,9)"),
            *(
                f"round(l.amount / 2) = round((r.amount + {fee}) / 2)"
                f" AND yearweek(l.booked + {days}) = yearweek(r.booked)"
                for fee, days in ((0, 0), (1, 4))
            ),
        ],
        spec_blocks=[
            f"{like_memo} AND {within_a_month}"
            " AND abs(l.amount - r.amount) <= 0.3 * greatest(abs(l.amount), abs(r.amount))",
            block_on("substr(memo,1,9)"),
            f"l.amount = r.amount AND {within_a_month}",
        ],
        training_blocks=_blocks("memo | amount"),
        train_on_patterns=False,
    )


def historical():
    starts, district = "substr(first_name,1,3) substr(surname,1,4)", "substr(postcode,1,3)"
    return Model(
        columns="""first_name, surname, first_name || ' ' || surname AS both_names, dob,
            postcode_fake AS postcode, birth_place, occupation""",
        comparisons=[
            library.ForenameSurnameComparison(
                "first_name", "surname", forename_surname_concat_col_name="both_names"
            ),
            library.DateOfBirthComparison("dob", input_is_string=True),
            library.PostcodeComparison("postcode"),
            _exact("birth_place"),
            _exact("occupation"),
        ],
        blocks=_blocks(
            f"""{starts} | surname dob | first_name dob | postcode first_name | postcode surname
            | dob birth_place | {district} dob | {district} first_name | {district} surname
            | substr(first_name,1,2) substr(surname,1,2) substr(dob,1,4)"""
        ),
        spec_blocks=_blocks(
            f"""surname | dob | postcode | first_name birth_place | first_name occupation
            | birth_place occupation | {starts} | {district} first_name"""
        ),
        sure_matches=_blocks(
            "first_name surname dob | dob postcode | substr(first_name,1,2) surname substr(postcode,1,2)"
        ),
        recall=0.6,
        u_pairs=1e7,
        training_blocks=_blocks("first_name surname | dob"),
    )
