"""Generated people with further columns, each shape in Parquet files beside a spec.lk."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from linkspec.synthetic import Settings, dedupe_table, link_tables, spec_text


def words(person, count, vocabulary, seed, separator=" "):
    """Each person's own words, a tenth of which differ from record to record."""
    rng, noise = np.random.default_rng(seed), np.random.default_rng([seed, *person[:5]])
    known = pa.array([f"w{number:x}" for number in range(vocabulary)])
    columns = []
    for _ in range(count):
        own = rng.integers(0, vocabulary, 2 * len(person) + 1)[person]
        slipped = noise.random(len(person)) < 0.1
        columns.append(known.take(np.where(slipped, noise.integers(0, vocabulary, len(person)), own)))
    return pc.binary_join_element_wise(*columns, separator)


def extras(shape, person):
    """Further columns, and the lines that use them."""
    records = len(person)
    if shape == "skewed-key":
        # One record in a hundred has one of a few values, whose groups are each as large as a million pairs.
        key = np.where(person % 100, person, -(person // 100 % (records // 100_000 + 1)))
        return {"employer": key}, "field employer: code\nshared employer\nblock on employer"
    if shape == "windows":
        amount = np.exp(np.sin(person * 12.9898) * 5 + 6) * np.random.default_rng(person[0]).normal(
            1, 0.01, records
        )
        lines = "field amount: number\nblock on postcode, birth_date within 30\n"
        lines += "block on birth_date, amount within 2%"
        return {"amount": amount.round(2)}, lines
    if shape == "lists":
        return {"tags": words(person, 3, 5 * records, 1, ";")}, "field tags: list\nblock on tags"
    if shape == "long-text":
        return {"notes": words(person, 40, 20_000, 2)}, "field notes: text"
    if shape == "forty-fields":
        columns = {f"f{number}": words(person, 1, 50 * 2 ** (number % 8), number) for number in range(33)}
        return columns, "".join(
            f"field {name}: {('category', 'code')[n % 2]}\n" for n, name in enumerate(columns)
        )
    return {}, ""


def write(shape, records, folder):
    if shape in ("dedupe", "large-clusters"):
        settings = Settings(records=records, cluster_size=1.6 if shape == "dedupe" else 8)
        tables, job = {"a": dedupe_table(settings)}, "dedupe a"
    else:
        tables, job = (
            dict(zip("ab", link_tables(Settings(records=records)), strict=True)),
            "link a, b one-to-one",
        )
    folder.mkdir()
    for name, table in tables.items():
        columns, lines = extras(shape, table["person"].to_numpy())
        for column, values in columns.items():
            table = table.append_column(column, pa.array(values))
        parquet.write_table(table.drop_columns("person"), folder / f"{name}.parquet", row_group_size=100_000)
    spec = spec_text({name: f"{name}.parquet" for name in tables}, job).replace("truth person", "")
    (folder / "spec.lk").write_text(
        spec.partition("block on")[0] if shape == "search" else f"{spec}{lines}\n"
    )
