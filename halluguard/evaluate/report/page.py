"""Fill the page's template."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import jinja2

from halluguard.evaluate.report.examples import examples
from halluguard.evaluate.report.findings import findings
from halluguard.evaluate.report.measures import QUALITY, STAGE_NAMES, scored
from halluguard.evaluate.report.plots import plot


def render(summary: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> str:
    template, style, script = (
        files("halluguard.evaluate.report").joinpath(name).read_text(encoding="utf-8")
        for name in ("page.html", "page.css", "page.js")
    )

    quality = scored(summary, QUALITY)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(template).render(
        summary=summary,
        findings=findings(summary),
        quality=quality,
        descriptions=scored(summary, ("relevance", "coherence")),
        expenses=scored(summary, ("seconds", "calls", "input_tokens", "output_tokens", "cost")),
        plots=[plot(summary, measure) for measure in quality],
        stage_names=STAGE_NAMES,
        data=examples(rows) | {"control": summary["control"], "stages": STAGE_NAMES},
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
