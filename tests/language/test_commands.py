"""`check` and `fmt` as a new user meets them."""

import pytest
from click.testing import CliRunner

from linkspec.cli import main
from linkspec.language.diagnostics import SpecError


@pytest.mark.parametrize("command", ["check", "fmt", "run"])
def test_data_given_for_a_spec_is_not_shown(command, tmp_path):
    (tmp_path / "people.csv").write_text("id,name\n1,Okafor\n")
    result = CliRunner().invoke(main, [command, str(tmp_path / "people.csv")])
    assert result.exit_code == 2
    assert "linkspec init" in result.stderr and "Okafor" not in result.output


def test_fmt_goes_on_past_a_spec_that_does_not_parse(tmp_path):
    specs = [tmp_path / name for name in ("one.lk", "bad.lk", "two.lk", "absent.lk")]
    for spec, line in zip(specs, ("seed  1", "seed", "seed  2"), strict=False):
        spec.write_text(f"linkspec 1\n{line}\n")
    assert CliRunner().invoke(main, ["fmt", "--check", str(specs[0])]).exit_code == 1
    result = CliRunner().invoke(main, ["fmt", *map(str, specs)])
    assert (result.exit_code, result.stdout.count("was reformatted"), result.stderr.count("error: ")) == (
        2,
        2,
        2,
    )
    assert specs[2].read_text() == "linkspec 1\nseed 2\n"
    assert CliRunner().invoke(main, ["fmt", "--check", str(specs[0])]).exit_code == 0


@pytest.mark.parametrize(
    ("line", "meant"),
    [
        ("field given: first_name", "given_name"),
        ("field age: int", "number"),
        ("field zip: zip", "postcode"),
        ("field given: text = left(given, 2)", "prefix"),
    ],
)
def test_the_words_of_other_tools_lead_to_ours(line, meant, load):
    with pytest.raises(SpecError, match=f"did you mean `{meant}`"):
        load(f'linkspec 1\nsource a "a.csv"\ndedupe a\n{line}\n')
