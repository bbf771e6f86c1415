"""report.html: one page, with no script, that asks for nothing else."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from linkspec.compiler.steps import CompiledTemplates
from linkspec.language.spec import Spec
from linkspec.report.page import (
    accuracy,
    audit,
    blocking,
    fusion,
    fusion_checks,
    inputs,
    labels,
    link_rates,
    linkage,
    model,
    verdict,
)
from linkspec.report.page.parts import Section

_HERE = Path(__file__).parent


def report_page(
    summary: Mapping[str, Any], figures: Mapping[str, Any] | None, spec: Spec, sql: Mapping[str, str]
) -> str:
    sections = [verdict.section(summary, spec), inputs.section(summary)]
    if figures is not None:
        sections += [
            model.weights(summary, spec),
            linkage.decisions(summary, figures),
            linkage.trade_off(summary, figures),
            blocking.section(summary),
            model.fit(summary, figures),
            linkage.clusters(summary),
            link_rates.section(figures["link_rates"]),
            accuracy.section(summary),
            labels.section(summary),
        ]
    if part := summary.get("fusion"):
        sections += [
            fusion.network(part),
            fusion.tables(part, spec),
            fusion.correlations(part),
            fusion_checks.section(part, spec),
        ]
    sections.append(audit.section(summary, spec.text, sql))
    return _render(summary, [section for section in sections if section.parts])


def _render(summary: Mapping[str, Any], sections: list[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        bytecode_cache=CompiledTemplates("report", Path(__file__)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(kind=lambda part: type(part).__name__, place=lambda x: f"{100 * x:.1f}%")
    style = (_HERE / "page.css").read_text(encoding="utf-8")
    headline, tone = verdict.headline(summary)
    return environment.get_template("page.html.j2").render(
        name=summary["spec"]["name"],
        headline=headline,
        tone=tone,
        job=verdict.job(summary),
        sections=sections,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
