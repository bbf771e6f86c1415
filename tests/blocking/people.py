"""Generated people, and specs over them."""

from functools import cache

from linkspec.synthetic import Settings, dedupe_table, link_tables
from linkspec.synthetic.writing import FIELDS

TWO_FIELDS = "block on given_name, surname\nblock on surname, birth_date\nblock on birth_date, postcode\n"
LOOSE = """\
block G on given_name
block S on soundex(surname)
block B on birth_date
block P on postcode
block A on address
"""


@cache
def tables(records=2000, dedupe=False):
    settings = Settings(records=records, seed=5)
    return {"a": dedupe_table(settings)} if dedupe else dict(zip("ab", link_tables(settings), strict=True))


def spec(sources, more="", *bounds, fields=FIELDS, job=None):
    lines = "".join(f'source {name} "{name}.parquet" id id truth person\n' for name in sources)
    job = job or ("dedupe a" if len(sources) == 1 else "link a, b one-to-one")
    errors = "errors {\n" + "\n".join(bounds) + "\n}\n" if bounds else ""
    return f"linkspec 1\n{lines}{job}\n{fields}\n{more}\n{errors}"
