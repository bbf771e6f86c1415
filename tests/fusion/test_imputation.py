import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pgmpy.models import LinearGaussianBayesianNetwork

from linkspec.engines.duckdb_engine import DuckDBEngine
from tests.fusion.known import cells, distance, fuse, shares


def with_gaps(frame, random):
    return frame.astype("Int64").mask(random.random(frame.shape) < 0.1)


def test_observed_values_stay_and_no_gap_is_left(frames, random):
    frames = {name: with_gaps(frame, random) for name, frame in frames.items()}
    result = fuse(frames, "impute into a, b draws 2", numbers=["x2", "z"])
    fused = result.fused.to_pandas()
    assert list(fused) == ["source", "id", "draw", "x0", "x1", "x2", "y", "z"]
    assert not fused.isna().any(axis=None)
    for (source, _), part in fused.groupby(["source", "draw"]):
        given = frames[source].dropna(how="all")
        assert len(part) == len(given)
        assert (part[list(given)].astype(int).set_index(given.index) == given).all(axis=None)
    both = pd.concat(frames.values())
    assert result.summary["fusion"]["fused"]["imputed"] == both.dropna(how="all").isna().sum().to_dict()


def test_draws_follow_the_network(known, random):
    result = fuse(known.files(30_000, random), "table x0, y, z", "impute into a, b")
    shape = (known.joint.shape[0], 4, 4)
    drawn = shares(result.fused.to_pandas(), ["x0", "y", "z"], shape)
    assert distance(drawn, cells(result, ["x0", "y", "z"], shape)) < 0.015


def test_a_rows_values_do_not_depend_on_its_batch(frames, random, monkeypatch):
    compared = []

    def map_batches(engine, query, function, path):
        def checked(batch):
            whole, copy = function(batch), pickle.loads(pickle.dumps(function))
            order = random.permutation(len(batch))
            parts = [copy(batch.take(rows)) for rows in np.split(order, [0, 1, 700])]
            compared.append(pa.Table.from_batches(parts).equals(pa.table(whole.take(order))))
            return whole

        original(engine, query, checked, path)

    original = DuckDBEngine.map_batches
    monkeypatch.setattr(DuckDBEngine, "map_batches", map_batches)
    frames = {name: with_gaps(frame, random) for name, frame in frames.items()}
    fuse(frames, 'impossible y = "0" and z > 2', "impute into a, b", numbers=["x1", "z"])
    assert compared == [True, True]


@pytest.mark.parametrize("unit", [1e-6, 1e9])
def test_a_gaussian_network_is_recovered_at_any_scale(unit, random, tmp_path):
    def file(own, slope):
        x = random.normal(size=4_000)
        return pd.DataFrame({"x": x, own: 3 + slope * x + random.normal(size=len(x))}) * unit

    frames = {"a": file("y", 2), "b": file("z", -1)}
    result = fuse(frames, "correlation y, z", "impute into a", numbers=["x", "y", "z"], out=tmp_path / "out")
    (row,) = result.tables["correlations"].to_pylist()
    expected = np.array([-2, -3, -1]) / np.sqrt(10)
    assert [row["correlation"], row["lower"], row["upper"]] == pytest.approx(expected, abs=0.02)
    assert result.fused.to_pandas()[["y", "z"]].corr().iloc[0, 1] == pytest.approx(expected[0], abs=0.03)
    y = LinearGaussianBayesianNetwork.load(str(tmp_path / "out" / "network.json")).get_cpds("y")
    slope, intercept = np.polyfit(frames["a"].x / unit, frames["a"].y / unit, 1)
    assert y.beta / [unit, 1] == pytest.approx([intercept, slope])
    assert y.std / unit == pytest.approx(1, abs=0.03)


def test_skewed_numbers_come_from_near_donors(random):
    def file():
        frame = pd.DataFrame({"age": random.integers(20, 70, 4_000), "works": random.integers(2, size=4_000)})
        income = frame.works * np.exp(8 + frame.age / 40 + 0.8 * random.normal(size=len(frame)))
        return frame.assign(income=income.round(2), band=np.digitize(income, [1, 10_000, 20_000]))

    a, b = file(), file().drop(columns=["income", "band"])
    fused = fuse({"a": a, "b": b}, "impute into b", numbers=["age", "income"]).fused.to_pandas()
    assert set(fused.income) <= set(a.income)
    assert (np.digitize(fused.income, [1, 10_000, 20_000]) == fused.band.astype(int)).mean() > 0.995
    points = [0.6, 0.75, 0.9, 0.97]
    assert fused.income.quantile(points).tolist() == pytest.approx(
        a.income.quantile(points).tolist(), rel=0.1
    )
    assert fused[["age", "income"]].corr().iloc[0, 1] == pytest.approx(a.age.corr(a.income), abs=0.05)


def test_donors_are_drawn_by_weight(random):
    a = pd.DataFrame({"x": "any", "y": np.arange(1_000) % 2 * 10.5, "w": np.arange(1_000) % 2 * 1.6 + 0.2})
    frames = {"a": a, "b": pd.DataFrame({"x": ["any"] * 2_000})}
    fused = fuse(frames, "impute into b", numbers=["y"], options={"a": "weight w"}).fused.to_pandas()
    assert (fused.y > 0).mean() == pytest.approx(0.9, abs=0.025)
