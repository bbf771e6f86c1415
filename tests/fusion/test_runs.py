"""Whole runs through the command line: their files, and what leaves those the same."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import duckdb
import numpy as np
import pandas as pd
import pytest
import yaml

import linkspec
from linkspec.errors import InputError
from linkspec.synthetic.surveys import write_surveys
from tests.commands import printed as command
from tests.fusion.known import fuse, population, spec_for

ROOT = Path(__file__).parents[2]
LINES = ("table y, z", "correlation u, v", 'impossible y = "0" and z = "3"', "impute into b, a draws 2")
OPTIONS = {"a": "id id weight w strata stratum cluster psu", "b": "id id weight w", "c": "id id"}


def results(folder):
    """The bytes of each file that does not name its inputs, and the summary's part."""
    names = ["model.yaml", "network.*", "*.csv", "tables/*"]
    files = {path.name: path.read_bytes() for name in names for path in folder.glob(name)}
    return files | {"summary": json.loads((folder / "summary.json").read_bytes())["fusion"]}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A spec that uses numbers, weights, a design, gaps, a rule and auxiliary rows; and its run in `out`."""
    folder, random = tmp_path_factory.mktemp("project"), np.random.default_rng(3)
    known, frames = population(random, common=3, dependence=0.5), {}
    for name, lacks in (("a", ["z", "v"]), ("b", ["y", "u"]), ("c", [])):
        rows = known.sample(700, random).query("y != 0 or z != 3")
        rows = rows.assign(
            u=rows.y + random.gamma(2, size=len(rows)), v=rows.x0 + random.normal(size=len(rows))
        )
        rows = rows.assign(id=rows.index, w=random.uniform(1, 9, len(rows)), stratum=rows.index % 3)
        rows = rows.assign(psu=rows.index % 50, x0=rows.x0.astype("Int64").mask(rows.index % 20 == 0))
        frames[name] = rows.drop(columns=lacks)
        frames[name].to_csv(folder / f"{name}.csv", index=False)
    (folder / "s.lk").write_text(spec_for(frames, *LINES, numbers="uv", options=OPTIONS), encoding="utf-8")
    command("run", folder / "s.lk", "--out", folder / "out", "--threads", 4)
    return folder


def test_the_reference_spec_runs(public_data, tmp_path):
    printed = command("run", public_data.parent / "specs" / "survey.lk", "--out", tmp_path)
    assert "assuming independence" in printed
    for name in ("model.yaml", "network.bif", "network.dot", "summary.json", "report.html"):
        assert (tmp_path / name).stat().st_size
    table = pd.read_csv(tmp_path / "tables" / "income-status.csv")
    assert list(table) == ["income", "status", "probability", "lower", "upper", "lower_95", "upper_95"]
    # The third file shows income and status together, but in fewer than 1,000 rows.
    truth = json.loads((public_data / "statmatch_reference.json").read_bytes())["survey_c_table"]["ww"]
    assert pd.Series(np.ravel(truth)).between(table.lower_95, table.upper_95).mean() >= 0.95
    fused = pd.read_csv(tmp_path / "fused.csv", dtype=str).set_index("id")
    given = pd.read_csv(public_data / "survey_a.csv", dtype=str).set_index("HH.P.id")
    assert fused["income"].to_dict() == given["c.neti"].to_dict()
    assert '"age" -> "status" [style=bold]' in (tmp_path / "network.dot").read_text(encoding="utf-8")


def test_shuffled_rows_one_thread_and_another_hash_seed_give_the_same_bytes(project, tmp_path):
    for name in "abc":
        heading, *rows = (project / f"{name}.csv").read_text().splitlines(keepends=True)
        (tmp_path / f"{name}.csv").write_text(heading + "".join(np.random.default_rng(1).permutation(rows)))
    spec = shutil.copy(project / "s.lk", tmp_path)
    arguments = [
        Path(sys.executable).with_name("linkspec"),
        "run",
        spec,
        "--threads=1",
        "--out",
        tmp_path / "out",
    ]
    done = subprocess.run(
        arguments, env=os.environ | {"PYTHONHASHSEED": "7"}, capture_output=True, check=True
    )
    assert not done.stderr
    assert results(tmp_path / "out") == results(project / "out")


def test_another_seed_gives_other_draws(frames):
    first, second = (fuse(frames, "impute into a", top=f"seed {seed}").fused for seed in (1, 2))
    assert first["y"] == second["y"]
    assert first["z"] != second["z"]


def test_parquet_and_the_api_hold_what_the_csv_files_do(project, tmp_path):
    result = linkspec.run(project / "s.lk", out=tmp_path, format="parquet", report=False)
    assert list(result.tables) == ["tables/y-z", "correlations", "fused"]
    assert not list(tmp_path.rglob("*.csv"))
    for stem, table in result.tables.items():
        written = pd.read_parquet(tmp_path / f"{stem}.parquet")
        types = {name: str for name in written if written[name].dtype.kind not in "if"}
        pd.testing.assert_frame_equal(written, table.to_pandas())
        text = pd.read_csv(project / "out" / f"{stem}.csv", dtype=types)
        pd.testing.assert_frame_equal(written, text, check_dtype=False)


def test_a_saved_model_gives_the_same_files(project, tmp_path):
    command("run", project / "s.lk", "--out", tmp_path, "--model", project / "out" / "model.yaml")
    again, first = results(tmp_path), results(project / "out")
    assert again.pop("summary")["structure"] == "saved"
    assert again == {name: content for name, content in first.items() if name != "summary"}


def test_a_saved_model_keeps_its_parameters_on_other_files(known, frames, random, tmp_path):
    first = fuse(frames, "table y, z", out=tmp_path)
    model, others = tmp_path / "model.yaml", known.files(300, random)
    second = fuse(others, "table y, z", "impute into a", model=model)
    assert second.ok
    assert second.tables["tables/y-z"]["probability"] == first.tables["tables/y-z"]["probability"]
    assert "Rubin's rules" in fuse(others, "impute into a draws 2", model=model).summary["doubts"][0]
    with pytest.raises(InputError, match='no label "9" for `y`'):
        fuse(others | {"a": others["a"].replace({"y": {1: 9}})}, model=model)
    for line in ('impossible y = "0" and z = "0"', "require x0 -> x1\nrequire x2 -> x1\nrequire x2 -> x0"):
        with pytest.raises(InputError, match="the saved model does not obey"):
            fuse(others, line, model=model)
    with pytest.raises(InputError, match="differ in the field `z`"):
        fuse(others, model=model, numbers=["z"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda part: part.pop("fields"),
        lambda part: part["nodes"]["y"]["probability"].pop(),
        lambda part: part["nodes"]["y"]["probability"][0].__setitem__(0, 2),
        lambda part: part["nodes"]["v"].update(variance=-1),
        lambda part: part["between_files"]["z"].update(associations=[["v"]]),
    ],
)
def test_a_damaged_model_is_refused(project, tmp_path, damage):
    content = yaml.safe_load((project / "out" / "model.yaml").read_bytes())
    damage(content["fusion"])
    (tmp_path / "model.yaml").write_text(yaml.safe_dump(content))
    arguments = "--model", tmp_path / "model.yaml", "--out", tmp_path / "out"
    assert "`fusion` part is damaged" in command("run", project / "s.lk", *arguments, status=2)
    assert not (tmp_path / "out").exists()


def test_compile_writes_the_sql_that_runs_and_it_replays(project, tmp_path):
    command("compile", project / "s.lk", "--out", tmp_path)
    compiled, ran = (
        {path.name: path.read_text(encoding="utf-8") for path in sorted(folder.glob("sql/*"))}
        for folder in (tmp_path, project / "out")
    )
    assert compiled == ran
    with duckdb.connect() as connection:
        for text in ran.values():
            connection.execute(text)
        counts = connection.sql(
            "SELECT sum(linkspec_rows) FROM fusion_counts_a GROUP BY y ORDER BY y"
        ).fetchall()
    assert [rows for (rows,) in counts] == pd.read_csv(project / "a.csv").groupby("y").size().tolist()


def test_names_and_labels_stay_text(tmp_path):
    a = pd.DataFrame({"source": ["=1+1", "it's"] * 20, '../<b>"y': ["<script>", "p"] * 20})
    frames = {"a": a, "b": a[["source"]].assign(lower="q")}
    fuse(frames, 'table `../<b>"y`, lower', "impute into b", out=tmp_path)
    assert (tmp_path / "fused.csv").read_text(encoding="utf-8").splitlines()[:2] == [
        'source,id,draw,source_,"../<b>""y",lower',
        "b,1,1,'=1+1,<script>,q",
    ]
    assert [path.name for path in (tmp_path / "tables").iterdir()] == ["_.__b__y-lower.csv"]
    texts = ElementTree.parse(tmp_path / "network.svg").iterfind(".//{*}text")
    assert '../<b>"y' in [text.text for text in texts]


def test_pgmpy_is_not_imported_where_nothing_is_searched_or_written(project):
    spec = (project / "s.lk").read_text(encoding="utf-8").replace("table y, z", "structure saturated")
    program = "import sys, linkspec; linkspec.run(sys.argv[1]); print('pgmpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program, spec], cwd=project).strip() == b"False"


def test_the_examples_data_is_the_generators(tmp_path):
    write_surveys(tmp_path)
    for path in tmp_path.iterdir():
        assert (
            path.read_bytes().splitlines() == (ROOT / "specs" / "data" / path.name).read_bytes().splitlines()
        )
