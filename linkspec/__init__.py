"""Record linkage and statistical matching from a small spec."""

from linkspec.api.auditing import Difference, diff
from linkspec.api.planning import Plan, plan
from linkspec.api.reviewing import Explanation, Review, explain, review
from linkspec.api.running import Result, check, compile, run
from linkspec.api.starting import init
from linkspec.errors import InputError, LimitError, LinkspecError, OutputError

__version__ = "0.1.0"
__all__ = [
    "Difference",
    "Explanation",
    "InputError",
    "LimitError",
    "LinkspecError",
    "OutputError",
    "Plan",
    "Result",
    "Review",
    "check",
    "compile",
    "diff",
    "explain",
    "init",
    "plan",
    "review",
    "run",
]
