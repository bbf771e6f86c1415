"""`init` then `run`, on files with no truth and scrambled ids, against specs written by hand."""

import pytest

import linkspec
from linkspec.synthetic import Settings, dedupe_table, link_tables, many_to_one_tables, spec_text
from tests.starting.blind import Blind, as_text, read_csv

FEBRL = """
field given_name: given_name
field surname: family_name
field date_of_birth: date
field soc_sec_id: code
field street_number: address
field postcode: postcode
block on given_name
block on surname
block on date_of_birth
block on soc_sec_id
block on postcode
"""
ESSNET = """
field pername1: given_name
field pername2: family_name
field sex: category
field dob_day: category
field dob_mon: category
field dob_year: code
field enumcap: address
field enumpc: postcode
block on enumpc
block on enumcap
block on pername1, pername2
block on dob_day, dob_mon, dob_year
block on pername1, dob_year
block on pername2, dob_year
"""


def meaningless(name, place):
    return f"V{place}"


def assert_as_good(folder, tables, about, written, *headings):
    blind = Blind(folder, tables, *about)
    target = blind.f1(written(dict(zip(tables, blind.paths, strict=True)))) - 0.01
    assert target > 0.96
    assert blind.f1(linkspec.init(*blind.paths)) >= target
    for heading in headings:
        blind = Blind(folder, tables, *about, headings=heading)
        assert blind.f1(linkspec.init(*blind.paths)) >= target


def by_hand(job, body):
    return lambda paths: "linkspec 1\n{}{}{}".format(
        "".join(f'source {name} "{path}"\n' for name, path in paths.items()), job, body
    )


@pytest.mark.parametrize(
    ("files", "job"),
    [(["febrl4a", "febrl4b"], "link febrl4a, febrl4b one-to-one"), (["febrl3"], "dedupe febrl3")],
)
def test_febrl(files, job, public_data, tmp_path):
    tables = {name: read_csv(public_data / f"{name}.csv") for name in files}
    about = "rec_id", lambda row: row["rec_id"].split("-")[1]
    assert_as_good(tmp_path, tables, about, by_hand(job, FEBRL), meaningless)


def test_essnet(public_data, tmp_path):
    tables = {name: read_csv(public_data / f"essnet_{name}.csv") for name in ("census", "cis")}
    about = "record_id", lambda row: row["true_entity"], ["true_entity"]
    assert_as_good(tmp_path, tables, about, by_hand("link census, cis one-to-one", ESSNET))


@pytest.mark.parametrize(
    ("job", "make"),
    [
        ("link a, b one-to-one", link_tables),
        ("link a, b many-to-one", many_to_one_tables),
        ("dedupe a", lambda settings: [dedupe_table(settings)]),
    ],
)
def test_generated(job, make, tmp_path):
    tables = dict(zip("ab", map(as_text, make(Settings(records=3000, seed=11))), strict=False))
    about = "id", lambda row: row["person"], ["person"]
    assert_as_good(
        tmp_path, tables, about, lambda paths: spec_text(paths, job).replace("truth person", ""), meaningless
    )
