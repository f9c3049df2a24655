"""One row's story as text for a terminal."""

import textwrap
from collections.abc import Iterator

from producer.console import counted, plain
from producer.report.hearings import Hearing
from producer.report.rows import Row, Rows
from producer.report.stories import Neighbourhood, Storyteller
from shared.campaigns.record import State
from shared.errors import InputError
from shared.store.facts import StoredFacts
from shared.store.transcripts import read_transcripts

_WIDTH = 100


def explain_row(facts: StoredFacts, number: int, *, with_prompts: bool) -> str:
    campaign = facts.campaign
    if not 1 <= number <= campaign.rows:
        raise InputError(
            f"There is no row {number}: campaign {campaign.id} has {counted(campaign.rows, 'row')}, "
            "numbered from 1 as in its output."
        )
    row = next(Rows(facts).read(only={number}))
    teller = Storyteller(facts)
    [story] = teller.tell([row])
    state = "" if campaign.state is State.FINISHED else f", {campaign.state}"
    lines = [_wrap(f"Row {number} of campaign {campaign.id} ({campaign.kind} {campaign.source}{state})", 0)]
    lines += [
        _wrap(f"{header}: {cell}", 2)
        for header, cell in zip(facts.spec.columns, row.stored.cells, strict=True)
    ]
    sides = (" of A", " of B") if len(row.stored.smiles) == 2 else ("",)
    lines += [
        f"  Standard SMILES{side}: {each}"
        for side, each in zip(sides, row.stored.smiles, strict=True)
        if each
    ]
    lines += ["", "Result", *(_wrap(sentence, 2) for sentence in story.summary)]
    for hearing in story.hearings:
        lines += _hearing(hearing)
    for neighbourhood in story.neighbourhoods:
        lines += _neighbourhood(neighbourhood)
    if with_prompts:
        lines += _transcripts(facts, teller, row)
    return plain("\n".join(lines))


def _hearing(hearing: Hearing) -> Iterator[str]:
    yield f"\n{hearing.title}"
    yield from (_wrap(note, 2) for note in hearing.notes)
    for speaker in hearing.speakers:
        yield _wrap(f"{speaker.model} ({speaker.aside})" if speaker.aside else speaker.model, 2)
        for statement in speaker.statements:
            yield f"    {statement.step}: {statement.answer}".rstrip()
            if statement.reasoning:
                yield _wrap(statement.reasoning, 6)


def _neighbourhood(neighbourhood: Neighbourhood) -> Iterator[str]:
    yield f"\n{neighbourhood.title}"
    if not neighbourhood.cases:
        yield "  No case resembles it."
    for case in neighbourhood.cases:
        name = f" ({case.name})" if case.name else ""
        mark = ", private" if case.private else ", shown to the models" if case.shown else ""
        yield _wrap(f"{case.smiles}{name}: {case.value}, similarity {case.similarity:.2f}{mark}", 2)
        yield _wrap(f"Source: {case.source}", 6)
        yield from (_wrap(f"Reflection by {reflection}", 6) for reflection in case.reflections)


def _transcripts(facts: StoredFacts, teller: Storyteller, row: Row) -> Iterator[str]:
    campaign_id = facts.campaign.id
    [items] = teller.items_behind([row])
    calls = dict.fromkeys(
        call
        for item in items
        for call in read_transcripts(
            facts.database, campaign_id, item.number, [facts.molecules.smiles[n] for n in item.molecules]
        )
    )
    if not calls:
        yield "\nNo call is stored for this row."
    first_with: dict[str, int] = {}
    for count, call in enumerate(calls, 1):
        reused = "" if call.campaign_id == campaign_id else f", reused from campaign {call.campaign_id}"
        yield f"\nCall {count} of {len(calls)}: {call.model}, run {call.run}, {call.step}{reused}"
        first = first_with.setdefault(call.instructions, count)
        yield (
            _quote("Instructions", call.instructions)
            if first == count
            else f"  Instructions: as in call {first}"
        )
        yield _quote("Message", call.message)
        if call.reply:
            yield _quote("Reply", call.reply)
        if call.problem:
            yield _wrap(f"Problem: {call.problem}", 2)


def _quote(title: str, text: str) -> str:
    """Every line is marked, so that a reply cannot pose as a part of the story."""
    return "\n".join([f"  {title}:", *(f"  | {line}" for line in text.splitlines())])


def _wrap(text: str, indent: int) -> str:
    margin = " " * indent
    return textwrap.fill(
        text,
        _WIDTH,
        initial_indent=margin,
        subsequent_indent=margin,
        break_long_words=False,
        break_on_hyphens=False,
    )
