"""Each spec in bad/ stands beside its message. Set LINKSPEC_REWRITE=1 to write the messages afresh."""

import os
import re
from pathlib import Path

import pytest

from linkspec.language.diagnostics import SpecError

BAD = sorted((Path(__file__).parent / "bad").glob("*.lk"))


@pytest.mark.parametrize("path", BAD, ids=lambda path: path.stem)
def test_message(path, load):
    with pytest.raises(SpecError) as raised:
        load(path.read_text("utf-8"), path.name)
    message = f"{raised.value}\n"
    if os.environ.get("LINKSPEC_REWRITE"):
        path.with_suffix(".txt").write_text(message, "utf-8")
    assert message == path.with_suffix(".txt").read_text("utf-8")
    assert not re.search(r"_NL|\$END|[LR](BRACE|PAR)|STRING|NUMBER|__ANON", message)
