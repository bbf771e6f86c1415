"""The jobs that the speed benchmark times. This module stays light: the timed Splink process imports it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    files: dict[str, str]
    """Source name to file name. One file is deduplicated; two are linked one-to-one."""
    id: str
    truth: str
    """SQL for a record's true entity."""
    model: str
    """The function of speed_splink_models that sets Splink up."""
    records: int | None = None
    """The size of a generated case. The others are public data, with a spec named after the case."""

    @property
    def is_dedupe(self):
        return len(self.files) == 1


def _households(records):
    return Case({"a": "a.csv", "b": "b.csv"}, "id", "person", "households", records)


def _duplicates(records):
    return Case({"people": "people.csv"}, "id", "person", "households", records)


_FEBRL_ENTITY = "split_part(rec_id, '-', 2)"

CASES = {
    "fake": Case({"people": "fake_1000.csv"}, "unique_id", "cluster", "fake"),
    "febrl3": Case({"people": "febrl3.csv"}, "rec_id", _FEBRL_ENTITY, "febrl3"),
    "febrl4": Case({"originals": "febrl4a.csv", "copies": "febrl4b.csv"}, "rec_id", _FEBRL_ENTITY, "febrl4"),
    "essnet": Case(
        {"census": "essnet_census.csv", "register": "essnet_cis.csv"}, "record_id", "true_entity", "essnet"
    ),
    "transactions": Case(
        {"sent": "transactions_origin.parquet", "received": "transactions_destination.parquet"},
        "unique_id",
        "ground_truth",
        "transactions",
    ),
    "historical": Case({"people": "historical_50k.parquet"}, "unique_id", "cluster", "historical"),
    "households-2k": _households(2_000),
    "households-100k": _households(100_000),
    "households-1m": _households(1_000_000),
    "duplicates-100k": _duplicates(100_000),
    "duplicates-1m": _duplicates(1_000_000),
}
DEFAULT_CASES = ("fake", "febrl3", "febrl4", "essnet", "transactions", "historical", "households-1m")
WARM_UP = "households-2k"


def read(connection, path):
    """A source as a DuckDB relation, with CSV columns as text."""
    if path.suffix == ".parquet":
        return connection.read_parquet(str(path))
    return connection.read_csv(str(path), all_varchar=True, header=True)
