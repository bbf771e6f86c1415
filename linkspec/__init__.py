"""Record linkage and statistical matching from a small spec."""

from linkspec.api.running import Result, check, compile, run
from linkspec.api.planning import *  # noqa: F403
from linkspec.api.starting import *  # noqa: F403
from linkspec.api.auditing import *  # noqa: F403
from linkspec.api.reviewing import *  # noqa: F403
from linkspec.errors import InputError, LimitError, LinkspecError, OutputError

__version__ = "0.1.0"
__all__ = ["InputError", "LimitError", "LinkspecError", "OutputError", "Result", "check", "compile", "run"]
