"""The examples of docs/fusion.md run, and print what the page shows. A line `...` stands for any lines."""

import re
import shutil
from pathlib import Path

import pytest

from linkspec import limits
from tests.commands import printed as command
from tests.fusion.test_runs import ROOT

PAGE = (ROOT / "docs" / "fusion.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.fixture
def beside_the_specs(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("example", blocks("console"), ids=lambda example: example.split()[3])
def test_a_command_prints_what_the_page_shows(beside_the_specs, example):
    line, _, shown = example.partition("\n")
    words = line.split()[2:]
    assert any(spec in Path(words[-1]).read_text(encoding="utf-8") for spec in blocks("lk"))
    printed = command(*words)
    assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), printed, re.DOTALL), printed


def test_the_python_runs(beside_the_specs):
    names = {}
    exec("".join(blocks("python")), names)
    assert names["table"]["probability"].sum() == pytest.approx(1)
    assert 0 < names["error"] < names["estimate"] / 10


def test_the_page_states_the_limits():
    names = ("FUSED_FIELDS", "LABELS", "TABLE_CELLS", "RULE_CELLS", "PROGRAM_SIZE", "FUSED_VALUES")
    stated = re.findall(r"\| ([\d,]+) \|$", PAGE.partition("## Limits")[2], re.MULTILINE)
    assert stated == [f"{getattr(limits, 'MAX_' + name):,}" for name in names]
