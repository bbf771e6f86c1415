"""Invented surveys of one population. `python -m linkspec.synthetic.surveys FOLDER` writes the examples'."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from linkspec.synthetic.settings import Settings
from linkspec.synthetic.tables import link_tables
from linkspec.synthetic.writing import write_table

COMMON = ("age", "sex", "education", "region")
_REGIONS = np.array(["north", "midlands", "south", "islands"])
_REGION_SHARES = np.array([0.3, 0.35, 0.3, 0.05])
_SURVEY_YEAR = 2025
_ADULTS = 2_000_000


def answers(
    age: NDArray[np.int64], sex: NDArray[np.str_], region: NDArray[np.int64], random: np.random.Generator
) -> pa.Table:
    """Income and health share a cause that no survey asks about, so they are not quite independent."""
    noise, luck = random.normal(size=(4, len(age))), random.normal(size=len(age))
    schooling = np.digitize(noise[0] - (age - 45) / 35 + 0.3 * (region == 2), [-0.6, 0.6])
    earning = 9.8 + 0.35 * schooling - ((age - 48) / 36) ** 2 + 0.15 * (sex == "M") + 0.2 * (region == 2)
    frailty = (age - 50) / 20 - 0.5 * (schooling - 1) - 0.5 * luck + 0.6 * noise[2]
    return pa.table(
        {
            "age": age,
            "sex": sex,
            "education": np.array(["basic", "secondary", "degree"])[schooling],
            "region": _REGIONS[region],
            "income": np.exp(earning + 0.3 * luck + 0.3 * noise[1]).round(-1).astype(int),
            "health": np.array(["good", "fair", "poor"])[np.digitize(frailty, [0.1, 1.3])],
            "visits": random.poisson(np.exp(0.7 + 0.45 * frailty + 0.2 * noise[3])),
        }
    )


def survey(rows: int, questions: tuple[str, ...], random: np.random.Generator) -> pa.Table:
    """Equal samples from four regions of unequal size, in which 3% skip the first question."""
    region = np.arange(rows) % len(_REGIONS)
    asked = answers(
        random.triangular(18, 38, 92, rows).astype(int), random.choice(["F", "M"], rows), region, random
    )
    columns = {"id": np.arange(1, rows + 1)} | {name: asked[name] for name in (*COMMON, *questions)}
    columns[questions[0]] = pa.array(asked[questions[0]].to_numpy(), mask=random.random(rows) < 0.03)
    weight = _ADULTS * _REGION_SHARES[region] / np.bincount(region)[region] * random.uniform(0.8, 1.2, rows)
    return pa.table(columns | {"weight": weight.round(1)})


def overlapping(rows: int, overlap: float, seed: int) -> tuple[pa.Table, pa.Table]:
    """A tax file and a patient list, with names and their errors, which share `overlap` of their people."""
    random = np.random.default_rng(seed)
    files = link_tables(Settings(records=rows, overlap=overlap, seed=seed))
    both = pa.concat_tables(files)
    _, first, person = np.unique(both["person"].to_numpy(), return_index=True, return_inverse=True)
    years = np.array([int(str(born or 1975)[:4]) for born in both["birth_date"].take(first).to_pylist()])
    sex = both["sex"].fill_null("F").take(first).to_numpy().astype(str)
    region = random.choice(len(_REGIONS), len(first), p=_REGION_SHARES)
    asked = answers(np.clip(_SURVEY_YEAR - years, 18, 95), sex, region, random).take(person)
    kept = ("id", "person", "given_name", "surname", "birth_date", "postcode")
    taxes, patients = (
        pa.table({name: both[name] for name in kept} | {name: asked[name] for name in (*COMMON, own)}).slice(
            at, rows
        )
        for own, at in (("income", 0), ("health", rows))
    )
    return taxes, patients


def write_surveys(folder: Path, seed: int = 1) -> None:
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    taxes, patients = overlapping(1_500, 0.4, seed)
    tables = {
        "incomes": survey(2_000, ("income",), random),
        "wellbeing": survey(2_400, ("health", "visits"), random),
        "taxes": taxes,
        "patients": patients,
    }
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")


if __name__ == "__main__":
    write_surveys(Path(sys.argv[1]))
