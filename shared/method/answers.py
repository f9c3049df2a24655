"""Reads a model's text. Nothing here raises, and nothing doubtful becomes an answer."""

import json
import re
from collections import Counter
from typing import Any

from shared.method.prompts import target_ids
from shared.method.questions import Answer, Step
from shared.settings.properties import Property

_LONGEST_TEXT = 2000
_THOUGHTS_BEGIN = re.compile(r"<think(?:ing)?>|◁think▷")
_THOUGHTS_END = re.compile(r"</think(?:ing)?>|◁/think▷")
_OBJECT_BEGINS = re.compile(r'\{\s*"answers"\s*:')
_ESCAPE_OR_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_JSON = json.JSONDecoder(strict=False)


def read_answers(text: str, step: Step, prop: Property, targets: int, model_id: str) -> list[Answer | str]:
    """For each target in order, its answer or the reason that it has none."""
    try:
        listed = _listed_answers(text)
    except (ValueError, RecursionError):
        return ["the reply is not JSON"] * targets
    entries = [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []
    ids = [str(entry["id"]).strip() if isinstance(entry.get("id"), str | int) else "" for entry in entries]
    by_id, times = dict(zip(ids, entries, strict=True)), Counter(ids)

    def answer_to(target_id: str) -> Answer | str:
        if times[target_id] != 1:
            return "the reply answers it twice" if times[target_id] else "the reply has no answer with its id"
        return _read_entry(by_id[target_id], step, prop, model_id)

    return [answer_to(target_id) for target_id in target_ids(targets)]


def _listed_answers(text: str) -> object:
    """Models wrap the object in code fences, a sentence or their thoughts, or leave its outer parts out."""
    text = _THOUGHTS_END.split(text)[-1]
    if _THOUGHTS_BEGIN.search(text):
        raise ValueError("what unfinished thoughts hold is a draft")
    # Reasoning quotes SMILES such as C/C=C\C, and LaTeX, without doubling the backslash.
    text = _ESCAPE_OR_BACKSLASH.sub(lambda found: found[1] or "\\\\", text)
    if len(starts := list(_OBJECT_BEGINS.finditer(text))) == 1:
        return _JSON.raw_decode(text, starts[0].start())[0]["answers"]
    first, *rest = _JSON.decode(f"[{text[text.index('{') : text.rindex('}') + 1]}]")
    return [first, *rest] if rest else first.get("answers", [first])


def _read_entry(entry: dict[str, Any], step: Step, prop: Property, model_id: str) -> Answer | str:
    if step in (Step.REFLECT, Step.PAIR_REFLECT):
        cause, rule = _text(entry.get("cause")), _text(entry.get("rule"))
        return (
            Answer(model_id, cause=cause, rule=rule) if cause and rule else "the cause or the rule is missing"
        )
    reasoning = _text(entry.get("reasoning"))
    if step in (Step.PRIOR, Step.POSTERIOR):
        value = _number(entry.get("value"))
        if value is None:
            return "the value is not a number"
        if not prop.is_plausible(value):
            return f"the value {value:g} is outside the plausible range"
        return Answer(model_id, reasoning, value=value)
    higher, confidence = _text(entry.get("higher")).lower(), _number(entry.get("confidence"))
    if higher not in ("a", "b"):
        return "`higher` is neither a nor b"
    if confidence is None or not 0 <= confidence <= 1:
        return "the confidence is not a probability"
    return Answer(model_id, reasoning, higher="a" if higher == "a" else "b", confidence=max(confidence, 0.5))


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        return float(value.replace("\N{MINUS SIGN}", "-") if isinstance(value, str) else value)
    except (ValueError, OverflowError):
        return None


def _text(value: object) -> str:
    if not isinstance(value, str):
        return ""
    words = " ".join(value[:_LONGEST_TEXT].split())
    return words if words.isprintable() else " ".join("".join(filter(str.isprintable, words)).split())
