"""Running the examples of a page of the docs, in the working directory and in order.

A block that follows a line ending in "`NAME`:" is that file. In a console block, a line `...` stands for any
lines, and `$ echo $?` shows the exit status.
"""

import re
import shlex
from pathlib import Path

from tests.commands import command

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"(?:`([\w./-]+)`[^`\n]*:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(
    r"^\$ (linkspec .*?)\n(.*?)(?:^\$ echo \$\?\n(\d+)\n)?(?=^\$|\Z)", re.DOTALL | re.MULTILINE
)


def run_examples(page):
    """Returns how many commands and programs ran, and the programs' names."""
    count, names = 0, {}
    for file, language, text in _BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
        if file and language in ("lk", "csv"):
            if not Path(file).exists():
                Path(file).write_text(text, encoding="utf-8")
            assert Path(file).read_text(encoding="utf-8") == text
        elif language == "python":
            exec(text, names)
            count += 1
        elif language == "console":
            for line, shown, status in _COMMAND.findall(text):
                result = command(*shlex.split(line)[1:])
                pattern = ".*".join(map(re.escape, shown.split("...\n")))
                assert re.fullmatch(pattern, result.output, re.DOTALL), f"$ {line}\n{result.output}"
                assert result.exit_code == int(status or 0), line
                count += 1
    return count, names
