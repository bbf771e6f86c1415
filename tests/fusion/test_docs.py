import re

from linkspec import limits
from tests.manual import ROOT

PAGE = (ROOT / "docs" / "fusion.md").read_text(encoding="utf-8")


def test_the_page_states_the_limits():
    names = ("FUSED_FIELDS", "LABELS", "TABLE_CELLS", "RULE_CELLS", "PROGRAM_SIZE", "FUSED_VALUES")
    stated = re.findall(r"\| ([\d,]+) \|$", PAGE.partition("## Limits")[2], re.MULTILINE)
    assert stated == [f"{getattr(limits, 'MAX_' + name):,}" for name in names]
