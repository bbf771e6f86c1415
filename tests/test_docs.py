"""The manual's examples run and print what it shows, and its links lead somewhere."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from linkspec.synthetic import Settings
from tests.commands import printed
from tests.manual import ROOT, run_examples

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def beside_the_specs(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "specs", tmp_path / "specs")
    monkeypatch.chdir(tmp_path)


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("page", "examples"),
    [
        ("README.md", 1),
        ("docs/tutorial.md", 8),
        ("docs/python.md", 4),
        ("docs/outputs.md", 2),
        ("docs/generator.md", 2),
        ("docs/review.md", 6),
    ],
)
def test_the_examples(beside_the_specs, page, examples):
    assert run_examples(page)[0] == examples


def test_the_examples_of_statistical_matching(beside_the_specs):
    count, names = run_examples("docs/fusion.md")
    assert count == 4
    assert names["table"]["probability"].sum() == pytest.approx(1)
    assert 0 < names["error"] < names["estimate"] / 10
    page = text_of("fusion.md")
    shown = re.findall(r"^```lk\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    specs = [Path(path).read_text(encoding="utf-8") for path in re.findall(r"\$ linkspec run (\S+)", page)]
    assert len(specs) == 2 and all(any(part in spec for part in shown) for spec in specs)


def test_the_ci_recipe(beside_the_specs):
    (workflow,) = re.findall(r"^```yaml\n(.*?)^```", text_of("ci.md"), re.DOTALL | re.MULTILINE)
    scripts = [step.get("run", "") for step in yaml.safe_load(workflow)["jobs"]["link"]["steps"]]
    scripts = [script for script in scripts if script.startswith("linkspec")]
    shutil.copytree("specs", "base/specs")
    environment = {"PATH": str(Path(sys.executable).parent), "GITHUB_STEP_SUMMARY": "summary.md"}
    for script in scripts:
        subprocess.run([shutil.which("sh"), "-ec", script], env=environment, check=True)
    assert len(scripts) == 3 and Path("summary.md").read_text(encoding="utf-8")


def test_every_key_of_the_summary_is_described(beside_the_specs):
    printed("run", "specs/people.lk")
    keys = json.loads(Path("out/people/summary.json").read_bytes())
    assert [key for key in keys if f"`{key}`" not in text_of("outputs.md")] == []


def test_every_setting_of_the_generator_is_described():
    assert [name for name in vars(Settings()) if f"`{name}`" not in text_of("generator.md")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in headings]
    if page.parent.name == "docs":
        assert f"(docs/{page.name})" in PAGES[0].read_text(encoding="utf-8")
