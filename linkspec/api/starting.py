"""`init`."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from linkspec.api.arguments import PathLike, as_path
from linkspec.errors import LinkspecError


def init(
    *files: PathLike,
    out: PathLike | None = None,
    sheet: str | Sequence[str] = (),
    table: str | Sequence[str] = (),
    encoding: str | Sequence[str] = (),
    progress: Callable[[str], None] = lambda title: None,
) -> str:
    """The text of a starting spec, which deduplicates one file or links several. `run` takes it as it is.

    With `out`, it is also written there, and its paths start from there. `sheet`, `table` and `encoding`
    each take one value for all the files, or one for each, where an empty one is none.
    """
    from linkspec.jobs.init import init_job

    if not all(isinstance(file, str | os.PathLike) for file in files):
        raise LinkspecError("init takes the paths of files, as in init('a.csv', 'b.csv')")
    options: list[dict[str, str]] = [{} for _ in files]
    for word, given in (("sheet", sheet), ("table", table), ("encoding", encoding)):
        values = [given] if isinstance(given, str) else list(given)
        if len(values) not in (0, 1, len(files)):
            raise LinkspecError(
                f"`{word}` is given {len(values)} times", "give it once, or once for each file"
            )
        for each, value in zip(options, values * len(files), strict=False):
            each.update({word: value} if value else {})
    return init_job([os.fspath(file) for file in files], options, as_path(out), progress)
