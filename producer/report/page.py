"""Puts the page together. Its policy lets only its own script and styles run, and lets nothing load."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from producer.console import counted
from producer.files.writers import defused
from producer.report import record
from producer.report.distribution import cuts_of, distribution_of, reference_amines
from producer.report.drawings import CANVAS
from producer.report.evaluation import score_figures, score_parts
from producer.report.payload import CHUNK, MOST_LISTED, pack_payload
from producer.report.rows import Rows
from producer.report.stories import Storyteller
from producer.report.summary import REJECTIONS
from producer.report.survey import Survey, dispute, model_answers
from shared.campaigns.spec import Kind
from shared.settings.properties import Property, built_in_properties
from shared.store.facts import StoredFacts
from shared.store.scores import read_scores

_ROOM = 9_000_000  # characters of data and figures, which keeps the file under 10 MB
_POLICY = (
    "default-src 'none'; script-src '{script}'; style-src '{style}'; img-src data:; "
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
)
_STYLES = ("page.css", "cards.css", "story.css")
_SCRIPTS = ("elements.js", "data.js", "cards.js", "story.js", "views.js", "listing.js")


def build_page(facts: StoredFacts) -> str:
    campaign, spec, rows = facts.campaign, facts.spec, Rows(facts)
    survey = Survey(spec, rows.read())
    wanted = survey.by_priority()[:MOST_LISTED]
    by_number = {row.number: row for row in rows.read(only=set(wanted))}

    scores = read_scores(facts.database, campaign)
    figures = score_figures(scores[spec.packs[0]]) if scores else {}
    room = max(_ROOM - sum(map(len, figures.values())), _ROOM // 4)
    payload = pack_payload(Storyteller(facts), [by_number[number] for number in wanted], room)

    values, selected_values = survey.values[~np.isnan(survey.values)], survey.values[survey.selected, 0]
    cuts = cuts_of(spec.screen, selected_values)
    references = reference_amines(facts.view())
    data = {
        "campaign": campaign.id,
        "pairs": spec.kind is Kind.COMPARE,
        "study": spec.kind.is_study,
        "property": _described(spec.prop),
        "others": [_described(prop) for prop, _ in spec.properties.values() if prop != spec.prop],
        "models": [model.name for model in spec.models],
        "voteShare": spec.strategy != "calibrated",
        "rejections": list(REJECTIONS),
        "columns": rows.columns,
        "safeColumns": list(map(defused, rows.columns)),
        "userColumns": len(rows.user_columns),
        "cuts": [cut.value for cut in cuts],
        "canvas": CANVAS,
        "rows": payload.rows,
        "drawings": payload.drawings,
        "stories": payload.stories,
        "chunk": CHUNK,
    }
    style, script = _assets(_STYLES), _assets(_SCRIPTS)
    disputed = [by_number[number] for number in survey.disputed]
    return _template().render(
        campaign=campaign,
        spec=spec,
        prop=spec.prop,
        is_built_in=spec.prop.name in built_in_properties(),
        headline=record.headline(spec),
        requirements=record.requirements(spec),
        survey=survey,
        selected=len(selected_values),
        rejected={status: survey.statuses[status] for status in REJECTIONS if survey.statuses[status]},
        disputes=[(row, model_answers(spec, row), dispute(spec, row)) for row in disputed],
        distribution=distribution_of(values, selected_values, cuts, references) if len(values) else None,
        score_parts=score_parts(scores),
        figures=figures,
        settings=record.settings_record(facts),
        models=record.model_records(facts),
        payload=payload,
        selected_listed=int(survey.selected[np.array(wanted[: payload.listed], dtype=int) - 1].sum()),
        data=data,
        style=style,
        script=script,
        policy=_POLICY.format(script=_hash(script), style=_hash(style)),
    )


def _described(prop: Property) -> dict[str, object]:
    return {"name": prop.name, "title": prop.title, "unit": prop.unit, "decimals": prop.decimals}


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("producer.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters: dict[str, Any] = {"counted": counted, "thousands": "{:,}".format, "signed": _signed}
    environment.filters |= filters
    return environment.get_template("page.html")


def _signed(value: float, decimals: int | None = None) -> str:
    return format(value, "zg" if decimals is None else f"z.{decimals}f").replace("-", "\u2212")


def _assets(names: tuple[str, ...]) -> str:
    folder = files("producer.report") / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def _hash(text: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
