"""The command line, called in this process."""

from click.testing import CliRunner

from linkspec.cli import main


def command(*words):
    """The result has `exit_code` and `output`. An exception that would be a traceback is raised."""
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def printed(*words, status=0):
    result = command(*words)
    assert result.exit_code == status, result.output
    return result.output
