"""What `init` makes of the columns that real files have."""

import datetime
import random
import re
import zlib

import pytest

import linkspec
from linkspec.starting.roles import suggested_roles
from linkspec.synthetic import Settings, dedupe_table, link_tables, many_to_one_tables
from tests.starting.blind import as_text

PLAIN = {
    "given_name": "given_name",
    "surname": "family_name",
    "sex": "category",
    "birth_date": "date",
    "address": "address",
    "postcode": "postcode",
    "town": "place",
}
CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшэю")


def without(row, *columns):
    return {key: value for key, value in row.items() if key not in ("person", *columns)}


def born(row, layout):
    parts = row["birth_date"].split("-")
    return layout.format(y=parts[0], yy=parts[0][2:], m=parts[1], d=parts[2]) if parts[2:] else ""


def number_for(text, digits):
    return str(10 ** (digits - 1) + zlib.crc32(text.encode()) * 7919 % (9 * 10 ** (digits - 1)))


def exact_share(draft, field):
    levels = linkspec.run(draft.text).links[field].to_pylist()
    assert len(levels) > 700
    return levels.count("exact") / len(levels)


def test_a_file_in_german_with_other_codes_and_the_house_number_apart(people, draft):
    register = [
        {
            "Nachname": row["surname"].upper(),
            "Vorname": row["given_name"],
            "Geschlecht": {"M": "1", "F": "2"}.get(row["sex"], "-9"),
            "Geburtsdatum": born(row, "{d}.{m}.{y}"),
            "Hausnr.": row["address"].partition(" ")[0],
            "Straße": row["address"].partition(" ")[2],
            "Wohnort": row["town"] or "unbekannt",
            "Land": "DE",
            "Bemerkung": "",
        }
        for row in people[1]
    ]
    found = draft(people[0], register)
    assert found.fields == {
        "given_name | Vorname": "given_name",
        "surname | Nachname": "family_name",
        "sex | Geschlecht": "category",
        "birth_date | Geburtsdatum": "date",
        "address | Hausnr. Straße": "address",
        "town | Wohnort": "place",
    }
    assert found.spec.sources["b"].location.missing == ("-9", "unbekannt")
    assert [source.id for source in found.spec.sources.values()] == ["id", None]
    assert "Land: the same in every record" in found.comments and "Bemerkung: empty" in found.comments
    assert exact_share(found, "sex") > 0.9


def test_meaningless_headings_in_another_script_and_order(people, draft):
    def table(rows, order):
        return [
            {f"col{n}": row[key].lower().translate(CYRILLIC) for n, key in enumerate(order, 1)}
            for row in rows
        ]

    a = table(people[0], ["surname", "given_name", "birth_date", "address"])
    b = table(people[1], ["address", "birth_date", "surname", "given_name"])
    assert draft(a, b).fields == {
        "col1 | col3": "family_name",
        "col2 | col4": "given_name",
        "col3 | col2": "date",
        "col4 | col1": "address",
    }


@pytest.mark.parametrize("layout", ["{0} {1}", "{1}, {0}", "{1} {0}", "Dr. {0} {1}"])
def test_a_whole_name_is_split_to_meet_two_columns(layout, people, draft):
    whole = [
        {"who": layout.format(row["given_name"], row["surname"])} | without(row, "given_name", "surname")
        for row in people[1]
    ]
    found = draft(people[0], whole)
    assert (found.fields["given_name | who"], found.fields["surname | who"]) == ("given_name", "family_name")
    assert exact_share(found, "given_name") > 0.75


def test_a_date_in_three_nameless_columns_meets_a_whole_one(people, draft):
    split = [
        without(row, "birth_date") | {"x1": born(row, "{d}"), "x2": born(row, "{m}"), "x3": born(row, "{y}")}
        for row in people[1]
    ]
    assert draft(people[0], split).fields["birth_date | x3 x2 x1"] == "date"


def test_a_year_meets_a_whole_date_and_a_postcode_a_whole_address(people, draft):
    other = [
        without(row, "birth_date", "address", "postcode", "town")
        | {"yob": born(row, "{y}"), "home": f"{row['address']}, {row['town']} {row['postcode']}"}
        for row in people[1]
    ]
    fields = draft(people[0], other).fields
    assert fields["birth_date | yob"] == "code"
    assert (fields["address town | home"], fields["postcode | home"]) == ("address", "postcode")


@pytest.mark.parametrize(
    ("layout", "format"),
    [("{m}/{d}/{y}", "%m/%d/%Y"), ("{d}/{m}/{y}", "%d/%m/%Y"), ("{m}-{d}-{yy}", "%m-%d-%y(1927)")],
)
def test_the_other_file_settles_an_ambiguous_date(layout, format, people, draft):
    early = [row for row in people[1] if born(row, "{d}") <= "12" and born(row, "{m}") <= "12"]
    found = draft(people[0], [row | {"birth_date": born(row, layout)} for row in early])
    assert f'b = parse_date(birth_date, "{format}")' in found.text
    assert "Check: birth_date is read" in found.comments


@pytest.mark.parametrize(
    "values", [["04/03/1985", "05/06/1990"], ["25/03/1985", "03/25/1990", "04/03/1985"], ["31110", "29000"]]
)
def test_dates_that_would_stop_a_run_get_a_format_and_a_note(values, people, draft):
    found = draft([row | {"birth_date": values[n % len(values)]} for n, row in enumerate(people[0])])
    assert "= parse_date(birth_date" in found.text and "Check: birth_date" in found.comments
    assert not any(linkspec.run(found.text).summary["records"]["a"]["invalid"].values())


def test_numbers_that_would_stop_a_run_get_a_decimal_mark(people, draft):
    a, b = ([row | {"income": f"{int(number_for(row['person'], 5)):,}"} for row in rows] for rows in people)
    found = draft(a, b)
    assert found.spec.sources["a"].location.decimal == "."
    assert exact_share(found, "income") > 0.95


def test_lost_leading_zeros(people, draft):
    a, b = (
        [row | {"postcode": number_for(row["postcode"], 5)[1:].zfill(5)} for row in rows] for rows in people
    )
    found = draft(a, [row | {"postcode": row["postcode"].lstrip("0")} for row in b])
    assert exact_share(found, "postcode") > 0.7


@pytest.mark.parametrize("named", [True, False])
def test_what_repeats_another_column_is_left_out(named, people, draft):
    chance = random.Random(1)

    def repeats(row):
        return {
            "full_name": f"{row['given_name']} {row['surname']}",
            "initial": row["given_name"][:1],
            "age": born(row, "{y}") and 2024 - int(born(row, "{y}")),
            "birth_month": born(row, "{m}"),
            "title": {"M": "Mr", "F": chance.choice(["Ms", "Mrs"])}.get(row["sex"], ""),
            "surname_upper": row["surname"].upper(),
            "noise": chance.choice("abcde"),
            "score": round(chance.random() * 100, 2),
        }

    a, b = (
        [
            row | {key if named else f"v{n}": value for n, (key, value) in enumerate(repeats(row).items())}
            for row in rows
        ]
        for rows in people
    )
    found = draft(a, b)
    assert found.fields == {f"{column} | {column}": type for column, type in PLAIN.items()}
    assert "made of given_name" in found.comments and "a repeat of birth_date" in found.comments


@pytest.mark.parametrize("heading", ["nhs_number", "V9"])
def test_a_number_that_both_files_share_is_evidence_and_no_id(heading, people, draft):
    a, b = (
        [without(row, "id") | {heading: number_for(row["person"], 10)} for row in rows] for rows in people
    )
    found = draft(a, b)
    assert found.fields[f"{heading} | {heading}"] == "code"
    assert found.spec.sources["a"].id is None


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("person", lambda row: row["person"]),
        ("V1", lambda row: f"P{int(row['person']):06}"),
        ("", lambda row: row["person"]),
        ("rec_id", lambda row: number_for(row["person"], 9)),
        ("true_entity", lambda row: number_for(row["person"], 9)),
        ("V1", lambda row: f"rec-{row['person']}-{row['id'][0]}"),
    ],
)
def test_ids_that_give_the_truth_away_are_never_evidence(heading, value, people, draft):
    a, b = ([{heading: value(row)} | without(row, "id") for row in rows] for rows in people)
    assert draft(a, b).fields == {f"{column} | {column}": type for column, type in PLAIN.items()}


def test_numbered_clusters_are_no_evidence_in_one_file(draft):
    found = draft(as_text(dedupe_table(Settings(records=1000))))
    assert (found.fields, found.spec.dedupe, found.spec.sources["a"].id) == (PLAIN, ("a",), "id")


def test_an_id_that_repeats_outside_the_sample_is_not_chosen(draft):
    rows = as_text(dedupe_table(Settings(records=20_000)))
    rows[-1]["id"] = rows[0]["id"]
    assert draft(rows).spec.sources["a"].id is None


@pytest.mark.parametrize("headings", [("Latitude", "lng"), ("x1", "x2")])
def test_latitude_and_longitude_are_one_shared_point(headings, people, draft):
    def place(row):
        home = number_for(row["address"] + row["postcode"], 10)
        return dict(zip(headings, (f"51.{home[:5]}", f"-1.{home[5:]}"), strict=True))

    found = draft(*([row | place(row) for row in rows] for rows in people))
    assert (found.spec.fields["point"].type, found.spec.fields["point"].shared) == ("point", True)
    assert "address" in found.spec.fields


def test_null_is_a_surname_unless_it_fills_other_columns(people, draft):
    rows = [row | {"surname": "Null"} if n % 50 == 0 else row for n, row in enumerate(people[0])]
    assert draft(rows).spec.sources["a"].location.missing == ()
    rows = [{key: value or "NULL" for key, value in row.items()} for row in rows]
    assert draft(rows).spec.sources["a"].location.missing == ("NULL",)


def test_products_and_payments(draft):
    chance = random.Random(3)
    words = ["".join(chance.choices("aeioubcdfgklmnprst", k=6)) for _ in range(400)]
    a, b = [], []
    for _ in range(600):
        title, price, day = chance.sample(words, 6), chance.uniform(5, 900), chance.randrange(300)
        paid = day + chance.randrange(6)
        a.append(
            {"item": " ".join(title), "cost": f"{price:.2f}", "sent": on_day(day), "maker": title[0][:1]}
        )
        b.append(
            {
                "paid": on_day(paid),
                "EUR": f"{price * chance.uniform(0.97, 1):.2f} €",
                "label": " ".join(title[1:]),
            }
        )
    found = draft(a, b)
    assert found.fields == {"item | label": "text", "cost | EUR": "number", "sent | paid": "date"}
    assert "difference <= 10\n" in found.text and "relative_difference <= 3%" in found.text


def on_day(number):
    return datetime.date(2022, 1, 1) + datetime.timedelta(number)


def test_the_kind_of_link_follows_the_duplicates(people, draft):
    many, one = map(as_text, many_to_one_tables(Settings(records=1000)))
    strangers = as_text(link_tables(Settings(records=1000, seed=99))[0])
    for tables, sources, cardinality in [
        (people, ("a", "b"), "one-to-one"),
        ((one, many), ("b", "a"), "many-to-one"),
        ((many[::2], many[1::2]), ("a", "b"), "many-to-many"),
        ((people[0], strangers), ("a", "b"), "many-to-many"),
    ]:
        link = draft(*tables).spec.link
        assert (link.sources, link.cardinality) == (sources, cardinality)


def test_three_files(draft):
    a, b, c = map(as_text, link_tables(Settings(records=600), 3))
    found = draft(a, b, [{"nom": row["surname"]} | without(row, "surname", "town") for row in c])
    assert found.fields["surname | surname | nom"] == "family_name"
    assert "town" not in found.spec.fields and "town: no column" in found.comments
    assert found.spec.link.cardinality == "one-to-one"


def test_the_spec_shows_no_personal_value(people, draft):
    words = set(re.findall(r"[\w-]+", draft(*people).text))
    personal = ("given_name", "surname", "birth_date", "address", "postcode", "town")
    assert words.isdisjoint(row[column] for rows in people for row in rows for column in personal)


@pytest.mark.parametrize(
    ("role", "headings"),
    {
        "given_name": ["FirstName", "first_name_a", "Prénom", "voornaam", "Имя"],
        "surname": ["LAST NAME", "Nom de famille", "apellido1", "Nachname"],
        "birth_date": [
            "DOB",
            "dateOfBirth",
            "Geb.-Datum",
            "date de naissance",
            "fecha_nacimiento",
            "生年月日",
        ],
        "place": ["birth_place", "Geburtsort", "lieu de naissance"],
        "day": ["dob_day", "day of birth", "birth_day"],
        "house": ["Hausnr.", "street_number"],
        "postcode": ["ZIP", "Code postal", "código postal"],
        "identifier": ["soc_sec_id", "NHSNumber", "national_id"],
        "id": ["_id", "Unnamed: 0", "RecordNo"],
    }.items(),
)
def test_headings(role, headings):
    assert {heading: suggested_roles(heading)[0] for heading in headings} == dict.fromkeys(headings, role)
