"""The mistakes that a user can put right. The command line prints them and exits 2."""


class LinkspecError(Exception):
    """A bad spec or input. The message names the cause and, where there is one, the fix."""

    def __init__(self, message: str, fix: str | None = None) -> None:
        super().__init__(f"{message}\n  = fix: {fix}" if fix else message)


class InputError(LinkspecError):
    """A source, model or label file that cannot be read as the spec describes it."""


class LimitError(LinkspecError):
    """A job past one of the stated limits."""


class OutputError(LinkspecError):
    """An output folder that cannot be written safely."""
