"""A named piece of SQL, and the one way to render it. Python decides and quotes; templates lay out."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from linkspec.cache import keep, recall

_TEMPLATES = Path(__file__).parent / "templates"


@dataclass(frozen=True)
class Step:
    """One file of `sql/`. The engine numbers steps as it runs them."""

    name: str
    title: str
    body: str  # one or more statements, each ending in a semicolon

    def text(self, number: int, spec_name: str) -> str:
        origin = f"Generated from {comment(spec_name)}; edit the spec, not this file."
        return f"-- Step {number}: {comment(self.title)}. {origin}\n{self.body.strip()}\n"


def comment(text: object) -> str:
    """Text that cannot leave its `--` comment: one line, with no final backslash to continue it."""
    return re.sub(r"[\s\x00-\x1f\\]+", " ", str(text)).strip()


class CompiledTemplates(jinja2.BytecodeCache):
    """Jinja applies filters to constants as it compiles, so its code depends on these `files` too."""

    def __init__(self, name: str, *files: Path) -> None:
        self._name = name
        self._setting = self.get_source_checksum(repr([jinja2.__version__, *map(Path.read_bytes, files)]))

    def load_bytecode(self, bucket: Bucket) -> None:
        if code := recall(self._name + bucket.key, self._setting):
            bucket.bytecode_from_string(code)

    def dump_bytecode(self, bucket: Bucket) -> None:
        keep(self._name + bucket.key, self._setting, bucket.bytecode_to_string())


class Dialect:
    """The macros of `templates/dialects/NAME.sql.j2`, which templates reach as `d`, and quoting."""

    def __init__(self, name: str) -> None:
        self.name = name
        files = (
            Path(__file__),
            Path(__file__).with_name("java_text.py"),
            _TEMPLATES / "dialects" / f"{name}.sql.j2",
        )
        self._environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_TEMPLATES),
            bytecode_cache=CompiledTemplates(name, *files),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._environment.filters.update(name=self.identifier, literal=self.literal, comment=comment)
        if name == "spark":
            from linkspec.compiler.java_text import FILTERS

            self._environment.filters.update(FILTERS)
        self.macros: Any = self._environment.get_template(f"dialects/{name}.sql.j2").module
        self._environment.globals["d"] = self.macros
        # Unlike `from_string`, a loader uses the cache. To this one, a template's text is its name.
        inline = jinja2.FunctionLoader(str)
        self._compile = cache(lambda text: inline.load(self._environment, text, self._environment.globals))

    def identifier(self, name: str) -> str:
        return str(self.macros.identifier(name))

    def literal(self, value: str | int | float | bool | None) -> str:
        if value is None:
            return "NULL"
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, str):
            return str(self.macros.string(value))
        if isinstance(value, int):
            return str(value)
        if not math.isfinite(value):
            return f"CAST('{'-' if value < 0 else ''}Infinity' AS DOUBLE)"
        # Without an exponent both engines would read an exact decimal.
        digits = repr(float(value))
        return digits if "e" in digits else f"{digits}e0"

    def snippet(self, template: str, /, **values: Any) -> str:
        """Render one of the catalogue's inline templates. Never pass a user's text as `template`."""
        return self._compile(template).render(**values).strip()

    def render(self, template: str, /, **values: Any) -> str:
        return self._environment.get_template(f"{template}.sql.j2").render(**values).strip()

    def step(self, template: str, title: str, /, **values: Any) -> Step:
        return Step(template.rpartition("/")[2], title, self.render(template, **values))


@cache
def dialect(name: str) -> Dialect:
    return Dialect(name)
