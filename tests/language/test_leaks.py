import pytest
from click.testing import CliRunner

from linkspec.cli import main


@pytest.mark.parametrize(
    ("options", "lines", "expected"),
    [
        ('id id  truth split(id, "-", 2)', "", []),
        ("id id  truth entity", "field key: code = entity\ncompare key never", []),
        ("id id  truth entity", "field key: code = entity", ["`truth`"]),
        ("id id", "field key: code = prefix(id, 4)", ["`id`"]),
        ("id id", "field key: code = id\ncompare key never\nblock on key", ["`id`"]),
        ("id id", "field key: code = id\ncompare key never\naccept on key", ["`id`"]),
        ("id id", "field key: code = id\ncompare key never\nfield again: code = key", ["`id`"]),
        ("truth surname", "", ["`truth`"]),
    ],
)
def test_evidence_from_an_id_or_truth_column_is_warned_of(options, lines, expected, load):
    spec = load(f'linkspec 1\nsource a "a.csv" {options}\ndedupe a\nfield surname: family_name\n{lines}\n')
    assert len(spec.warnings) == len(expected)
    assert all(f"the {word} of `a`" in w.message for word, w in zip(expected, spec.warnings, strict=True))


def test_check_and_run_both_say_so(tmp_path):
    (tmp_path / "a.csv").write_text("n,name\n" + "".join(f"{n},x{n // 2}\n" for n in range(20)))
    spec = tmp_path / "a.lk"
    spec.write_text(
        'linkspec 1\nsource a "a.csv" id n\ndedupe a\nfield n: code\nfield name: name\nblock on name\n'
    )
    checked = CliRunner().invoke(main, ["check", str(spec)])
    assert checked.exit_code == 0
    assert checked.stderr.startswith("warning: the field `n` is evidence") and "a.lk:4:7" in checked.stderr
    ran = CliRunner().invoke(main, ["run", str(spec), "--out", str(tmp_path / "out"), "--no-report"])
    assert "Warning. On line 4, the field `n` is evidence" in ran.stdout
