"""What each model said about one item, put in the terms of the row that it belongs to."""

import msgspec

from producer.report.summary import quantity
from shared.campaigns.aggregation import EndedJob, Item
from shared.campaigns.spec import Spec
from shared.cases.case import Reflection
from shared.method.questions import Answer, Question, Step, other_side
from shared.settings.properties import Property
from shared.store.items import ItemDetail

_TITLES = {
    Question.VALUE: "What the models said",
    Question.REFLECTION: "Reflections, after seeing the measurement",
    Question.ORDER: "Votes",
    Question.PAIR_REFLECTION: "Reflections on the order",
    Question.REVIEW: "Reviews of the votes",
}


class Statement(msgspec.Struct, frozen=True):
    step: str
    answer: str
    reasoning: str


class Speaker(msgspec.Struct, frozen=True):
    model: str
    aside: str
    statements: list[Statement]


class Hearing(msgspec.Struct, frozen=True):
    title: str
    notes: list[str]
    speakers: list[Speaker]


def hearing_of(spec: Spec, item: Item, detail: ItemDetail, molecules: tuple[int, ...]) -> Hearing:
    """Side A is the row's first molecule, whichever way round the item was asked."""
    turned = item.molecules[0] != molecules[0]
    title, notes = _TITLES[item.question], []
    if len(item.molecules) > len(molecules):
        title += f": this molecule (A) against {detail.subject.smiles[0 if turned else 1]} (B)"
        if verdict := item.consensus and item.consensus.verdict:
            notes.append(
                f"Verdict: {(other_side(verdict.higher) if turned else verdict.higher).upper()} is higher."
            )
    if len(spec.packs) > 1:
        title += f", in packs of {item.pack_size}"
    for pair in detail.subject.evidence.pairs:
        gap = quantity(spec.prop, pair.measured_difference)
        notes.append(f"Shown as evidence: {pair.smiles[0]} less {pair.smiles[1]} measures {gap}.")
        notes += map(reflection_text, pair.reflections)
    if detail.subject.evidence.withheld:
        notes.append("A private case is among the nearest, and was withheld from the models.")
    return Hearing(title, notes, [_speaker(spec, item.question, job, turned) for job in detail.jobs])


def reflection_text(reflection: Reflection) -> str:
    return f"{reflection.model}: {reflection.cause} Rule: {reflection.rule}"


def _speaker(spec: Spec, question: Question, job: EndedJob, turned: bool) -> Speaker:
    reverse = turned != job.seat.swapped
    asides = [f"run {job.seat.run}"] if spec.runs > 1 else []
    if reverse:
        asides.append("saw B first, so A and B are exchanged in its own words")
    if len(job.answers) < len(question.steps):
        asides.append(f"no answer: {job.problem}" if job.problem else "has not answered yet")
    statements = [
        _statement(spec.prop, step, job.answers[step], reverse)
        for step in question.steps
        if step in job.answers
    ]
    return Speaker(job.seat.model, "; ".join(asides), statements)


def _statement(prop: Property, step: Step, answer: Answer, reverse: bool) -> Statement:
    name = step.removeprefix("pair_")
    if answer.value is not None:
        return Statement(name, quantity(prop, answer.value), answer.reasoning)
    if answer.higher:
        side = other_side(answer.higher) if reverse else answer.higher
        return Statement(name, f"{side.upper()} higher, {answer.confidence:.0%} sure", answer.reasoning)
    return Statement("reflection", "", f"{answer.cause} Rule: {answer.rule}")
