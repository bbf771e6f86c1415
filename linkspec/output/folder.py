"""An output folder: built aside, published whole, and never at the cost of anyone else's file."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from linkspec.errors import OutputError
from linkspec.output import manifest, swap
from linkspec.output.scratch import Scratch, locked, sweep


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"cannot write to {out}: {error.strerror or error}", "put that right, or choose another --out"
        ) from None


class OutputFolder:
    """Files go in `staging`, and reach `out` on `publish`. `inputs` are files that must outlast the run."""

    def __init__(self, out: Path, inputs: Iterable[Path] = ()) -> None:
        self.out = Path(os.path.realpath(out))
        self._inputs = {Path(os.path.realpath(path)) for path in inputs}
        self._hashes: dict[tuple[str, int, int, int], str] = {}
        with _writing(self.out):
            nearest = next(path for path in (self.out, *self.out.parents) if os.path.lexists(path))
            if not nearest.is_dir():
                raise OutputError(f"{nearest} is a file, not a folder", "choose another --out")
            with locked(self.out.parent):
                for place in (nearest, nearest.parent):
                    sweep(place, swap.roll_back)
                self._scratch = Scratch(self.out.parent if self._is_replaceable() else nearest)
            self.staging = self._scratch.path / swap.NEW
            self.staging.mkdir()

    def claim(self, names: Iterable[str], *, final: bool = False) -> None:
        """Refuse if writing these files would cost someone theirs."""
        with _writing(self.out):
            ours = manifest.read(self.out)
            problems = [problem for name in names if (problem := self._obstacle(name, ours, final))]
        if problems:
            raise OutputError(
                "this run would overwrite " + "; and ".join(dict.fromkeys(problems[:5])),
                "move or rename it, or choose another --out",
            )

    def publish(self) -> None:
        with _writing(self.out):
            files = manifest.describe(self.staging)
            self.out.parent.mkdir(parents=True, exist_ok=True)
            with locked(self.out.parent), swap.uninterrupted():
                for place in (self.out, self.out.parent):
                    sweep(place, swap.roll_back)
                self._replace(files)

    def close(self) -> None:
        if (self._scratch.path / swap.JOURNAL).exists():
            self._scratch.abandon()  # It holds files of the last good result, for the next run to restore.
        else:
            self._scratch.remove()

    def _replace(self, files: manifest.Manifest) -> None:
        self.claim(files, final=True)
        ours = manifest.read(self.out)
        stale = [name for name in ours if name not in files and self._is_unchanged(name, ours)]
        spared = {name: ours[name] for name in stale if self.out / name in self._inputs}
        manifest.write(self.staging, {**files, **spared})
        new = [*files, manifest.NAME]
        old = [name for name in (*new, *stale) if name not in spared and os.path.lexists(self.out / name)]
        if not self.out.exists():
            self.staging.rename(self.out)
            return
        if self._scratch.path.parent != self.out and self._is_replaceable(old):
            shutil.copymode(self.out, self.staging)
            if swap.exchange(self.staging, self.out):
                return
        swap.move_in(self._scratch.path, self.out, old, new)

    def _is_replaceable(self, going: Iterable[str] | None = None) -> bool:
        """Whether another folder could take this one's place with nothing and no one disturbed."""
        out = self.out
        if not out.is_dir() or os.path.ismount(out) or not os.access(out.parent, os.W_OK):
            return False
        if Path.cwd().is_relative_to(out) or not _inherits_access(out):
            return False
        names = {*manifest.read(out), manifest.NAME} if going is None else set(going)
        names |= {parent.as_posix() for name in names for parent in Path(name).parents}
        return all(path.relative_to(out).as_posix() in names for path in out.rglob("*"))

    def _obstacle(self, name: str, ours: manifest.Manifest, final: bool) -> str | None:
        path = self.out / name
        for parent in Path(name).parents[:-1]:
            if (self.out / parent).is_symlink() or (self.out / parent).is_file():
                return f"{self.out / parent}, which linkspec did not write"
        if not os.path.lexists(path):
            return None
        if name not in ours:
            return f"{path}, which {'is an input' if path in self._inputs else 'linkspec did not write'}"
        if not self._is_unchanged(name, ours):
            return f"{path}, which has been edited since linkspec wrote it"
        # An input may be written again with the same bytes, as `--model` does to model.yaml.
        if path in self._inputs and final and manifest.sha256(self.staging / name) != ours[name]:
            return f"{path}, which is an input"
        return None

    def _is_unchanged(self, name: str, ours: manifest.Manifest) -> bool:
        path = self.out / name
        if not path.is_file():
            return False
        if name == manifest.LOG:
            return True
        status = path.stat()
        version = (name, status.st_ino, status.st_size, status.st_ctime_ns)
        if version not in self._hashes:
            self._hashes[version] = manifest.sha256(path)
        return self._hashes[version] == ours[name]


def _inherits_access(folder: Path) -> bool:
    """Whether a new folder beside this one would have the same owner, group and access list."""
    if os.name != "posix":
        return False
    status, parent = folder.stat(), folder.parent.stat()
    group = parent.st_gid if parent.st_mode & 0o2000 else os.getgid()
    try:
        has_list = hasattr(os, "listxattr") and any("acl" in name for name in os.listxattr(folder))
    except OSError:
        has_list = False
    return (status.st_uid, status.st_gid) == (os.getuid(), group) and not has_list
