"""What changed from one finished run to another. Only their output folders are read."""

from __future__ import annotations

import difflib
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from linkspec.engines.base import Engine, EngineError
from linkspec.engines.duckdb_engine import DuckDBEngine
from linkspec.errors import InputError
from linkspec.jobs.diff_tables import Run, compare_fused, compare_joint_tables, compare_links
from linkspec.jobs.finished import RUN_AGAIN, Finished
from linkspec.output.scratch import Scratch

Summary = Mapping[str, Any]


@contextmanager
def compared(old: Path, new: Path, show: int) -> Iterator[tuple[dict[str, Any], Engine]]:
    """The differences, and an engine that for two linkages has `changed_pairs` and `changed_records`."""
    before, after = Finished(old), Finished(new)
    with ExitStack() as cleanup:
        try:
            sources, runs = _aligned(before, after)
            files = [file for run in runs.values() for file in run.files()]
            scratch = Scratch()
            cleanup.callback(scratch.remove)
            engine = DuckDBEngine(scratch.path, "diff", readable=files)
            cleanup.callback(engine.close)
            found = _differences(engine, runs, sources, show)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"summary.json is damaged in {old} or {new} ({error})", RUN_AGAIN) from None
        except EngineError as error:
            raise InputError(
                f"a table in {old} or {new} is not as linkspec wrote it. {error}", RUN_AGAIN
            ) from None
        yield found, engine


def write_changed_pairs(old: Path, new: Path, stream: BinaryIO) -> None:
    with compared(old, new, show=0) as (found, engine):
        if "linkage" not in found:
            raise InputError("only two linkages have pairs to list", "leave out --csv")
        engine.export("changed_pairs", "pairs", "csv")
        with (engine.folder / "pairs.csv").open("rb") as file:
            shutil.copyfileobj(file, stream)


def _aligned(before: Finished, after: Finished) -> tuple[list[str], dict[str, Run]]:
    """A source is known by its name or, if it was renamed, by its content or path."""
    old, new = before.summary["inputs"], after.summary["inputs"]
    now = {name: name for name in old if name in new}
    for fact in ("sha256", "path"):
        for name in (name for name in old if name not in now and old[name][fact]):
            free = [
                other for other in new if other not in now.values() and new[other][fact] == old[name][fact]
            ]
            now |= {name: free[0]} if free else {}
    sources = [*new, *(name for name in old if name not in now)]
    return sources, {
        "old": Run(before, {name: sources.index(now.get(name, name)) for name in old}),
        "new": Run(after, {name: sources.index(name) for name in new}),
    }


def _differences(engine: Engine, runs: Mapping[str, Run], sources: list[str], show: int) -> dict[str, Any]:
    before, after = runs["old"].finished, runs["new"].finished
    old, new = before.summary, after.summary
    linked, fused = before.is_linkage and after.is_linkage, "fusion" in old and "fusion" in new
    if not linked and not fused:
        raise InputError(
            f"one of {before.folder} and {after.folder} is a linkage and the other a statistical match",
            "give two runs of the same kind",
        )
    found: dict[str, Any] = {
        "ok": {"old": old["ok"], "new": new["ok"]},
        "doubts": _sets(old["doubts"], new["doubts"]),
        "inputs": _inputs(runs, sources),
        "settings": _moved(old, new, _settings),
        "spec": _spec_lines(before, after),
    }
    if linked:
        found["linkage"] = _linkage(old, new, compare_links(engine, runs, sources, show))
    if fused:
        found["fusion"] = _fusion(engine, runs, show)
    same = all(found[part]["same"] for part in ("linkage", "fusion") if part in found)
    return {"same": same, **found, "notes": list(_notes(runs, found))}


def _linkage(old: Summary, new: Summary, tables: Summary) -> dict[str, Any]:
    return {
        "same": not any([tables["moves"], *tables["clusters"].values(), *tables["records"].values()]),
        **tables,
        "clusters": {"old": old["clusters"]["count"], "new": new["clusters"]["count"], **tables["clusters"]},
        "blocks": _sets(*([", ".join(block["keys"]) for block in run["blocks"]] for run in (old, new))),
        "weights": _moved(old, new, _weights),
        "estimates": _moved(old, new, _estimates),
        "errors": _moved(old, new, lambda run: {(name,): error for name, error in run["errors"].items()}),
    }


def _fusion(engine: Engine, runs: Mapping[str, Run], show: int) -> dict[str, Any]:
    old, new = both = [run.finished.summary["fusion"] for run in runs.values()]
    named = {
        "fields": _sets(*([node["name"] for node in part["nodes"]] for part in both)),
        "arcs": _sets(*([f"{arc['from']} → {arc['to']}" for arc in part["arcs"]] for part in both)),
        "table_names": _sets(*([" × ".join(sorted(t["fields"])) for t in part["tables"]] for part in both)),
    }
    results = {
        "tables": compare_joint_tables(engine, runs, show),
        "correlations": _moved(old, new, _correlations),
        "fused": compare_fused(engine, runs),
    }
    same = not any(results.values()) and not any(any(sets.values()) for sets in named.values())
    return {"same": same, **named, **results}


def _sets(old: list[str], new: list[str]) -> dict[str, list[str]]:
    return {
        "added": [item for item in new if item not in old],
        "removed": [item for item in old if item not in new],
    }


def _moved(old: Summary, new: Summary, read: Callable[[Summary], Mapping[Any, Any]]) -> list[dict[str, Any]]:
    """What `read` finds to differ. A value is None in a run that lacks it."""
    before, after = read(old), read(new)
    return [
        {"name": list(name), "old": before.get(name), "new": after.get(name)}
        for name in {**after, **before}
        if before.get(name) != after.get(name)
    ]


def _settings(run: Summary) -> dict[tuple[str], str | None]:
    labels = [f"{file['name']} ({file['sha256'][:8]})" for file in run.get("labels", {}).get("files", [])]
    reused = run.get("fit", {}).get("reused") or run.get("fusion", {}).get("structure") == "saved"
    jobs = [run["job"]["kind"]] if "job" in run else []
    return {
        ("job",): " and ".join([*jobs, *["fuse"] * ("fusion" in run)]),
        ("model",): "reused" if reused else "fitted",
        ("labels",): ", ".join(labels) or None,
        **{(name,): version for name, version in run["versions"].items()},
    }


def _weights(run: Summary) -> dict[tuple[str, str], dict[str, float]]:
    return {
        (field, level["level"]): {name: level[name] for name in ("m", "u", "weight")}
        for field, levels in run["fit"]["comparisons"].items()
        for level in levels
    }


def _estimates(run: Summary) -> dict[tuple[str, str], float]:
    truth = run.get("evaluation", {})
    return {
        ("pairs", "compared"): run["pairs"]["candidates"],
        **{("cut", name): cut["probability"] for name, cut in run["rule"].items()},
        **{("expected", name): value for name, value in run["expected"].items()},
        **{("true", name): truth[name] for name in ("false_links", "missed_links", "f1") if truth},
    }


def _correlations(part: Summary) -> dict[tuple[str, ...], dict[str, float]]:
    return {
        tuple(sorted([entry["first"], entry["second"]])): {
            n: entry[n] for n in ("correlation", "lower", "upper")
        }
        for entry in part["correlations"]
    }


def _inputs(runs: Mapping[str, Run], sources: list[str]) -> list[dict[str, Any]]:
    """The sources whose name or content differs."""
    old, new = (
        {
            sources[run.sources[name]]: {"name": name, "rows": facts["rows"], "sha256": facts["sha256"]}
            for name, facts in run.finished.summary["inputs"].items()
        }
        for run in runs.values()
    )
    return [
        {"name": name, "old": old.get(name), "new": new.get(name)}
        for name in sources
        if old.get(name) != new.get(name)
    ]


def _spec_lines(before: Finished, after: Finished) -> list[str]:
    if before.summary["spec"]["sha256"] == after.summary["spec"]["sha256"]:
        return []
    try:
        texts = before.spec_text.splitlines(), after.spec_text.splitlines()
    except InputError:
        return ["The specs differ, and a run's spec.lk is missing or has been edited."]
    return list(difflib.unified_diff(*texts, n=1, lineterm=""))[2:]


def _notes(runs: Mapping[str, Run], found: Summary) -> Iterable[str]:
    """Reasons to distrust the comparison."""
    for age, run in runs.items():
        for table, decision in (("links", "link"), ("review", "review")) * ("linkage" in found):
            rows, written = found["linkage"][table][age], run.finished.summary["decisions"][decision]
            if rows != written:
                yield f"The {age} run's {table} table has been edited: it has {rows:,} rows, not {written:,}."
    changed = [entry for entry in found["inputs"] if entry["old"] and entry["new"]]
    with suppress(InputError):
        if any(
            entry["old"]["sha256"] != entry["new"]["sha256"]
            and runs["new"].finished.spec.sources[entry["name"]].id is None
            for entry in changed
        ):
            yield (
                "A source that changed has no `id`, so its records are paired by row number. Rows that "
                "moved count as changes."
            )
