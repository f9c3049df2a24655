"""The plan of `screen`: rounds of the most doubtful molecules, then pairs at the cut."""

from typing import NamedTuple

import numpy as np

from shared.campaigns.aggregation import judges_for
from shared.campaigns.forecast import Forecast, Outlook
from shared.campaigns.plans.stages import Ask, Facts, Finish, Request, Stage
from shared.campaigns.record import Progress
from shared.campaigns.spec import Spec
from shared.method.error_law import Floats, chance_within
from shared.method.funnel import ask_limit, merge_comparisons, next_round, pair_limit, pairs_at_cut
from shared.method.questions import Question
from shared.method.selection import Beliefs, Flags, Goal


class Standing(NamedTuple):
    """What a screen believes now, and how far each molecule has come."""

    goal: Goal
    beliefs: Beliefs
    asked: Flags
    answered: Flags
    compared: Flags


def plan_screen(spec: Spec, facts: Facts, paid_stages: int, progress: Progress) -> Stage:
    assert spec.screen
    if not spec.panel or progress.compared or not facts.molecules.smiles:
        return Finish()
    goal, beliefs, asked, _, _ = standing_of(spec, facts)
    seats, pack_size, pair_seats = spec.seats(), spec.packs[0], spec.seats(both_orders=True)
    unmeasured = np.flatnonzero(beliefs.sd > 0)
    combiner, _ = judges_for(spec.prop, spec.strategy, facts.view())
    sd_after = combiner.expected_sd(beliefs.sd, [model.name for model in spec.panel])
    if spec.screen.exhaustive:
        expected, limit, chosen = len(unmeasured), len(unmeasured), unmeasured[~asked[unmeasured]]
    else:
        expected, limit = (0, progress.ask_limit) if paid_stages else ask_limit(goal, beliefs, sd_after)
        chosen = next_round(goal, beliefs, asked, sd_after, paid_stages + 1, limit)
    if not len(chosen):
        folds = facts.molecules.folds  # under --repredict, one view must hide both molecules' own cases
        pairs = [pair for pair in pairs_at_cut(goal, beliefs, asked) if len({*folds[list(pair)]} - {0}) < 2]
        return Ask(
            "comparing at the cut", [Request(Question.ORDER, pairs, pair_seats, pack_size)], compares=True
        )

    def values(count: int) -> Forecast:
        return Forecast(Question.VALUE.steps, max(count, 0), seats, pack_size)

    at_cut = Forecast(Question.ORDER.steps, pair_limit(goal, len(asked)), pair_seats, pack_size)
    outlook = Outlook(
        expected=[values(expected - len(chosen)), at_cut],
        at_most=[values(limit - len(chosen)), at_cut],
        exhaustive=[] if spec.screen.exhaustive else [values(len(unmeasured)), at_cut],
        with_reflections=bool(facts.view().reflections),
    )
    request = Request(Question.VALUE, list(zip(chosen.tolist())), seats, pack_size)
    return Ask(f"asking the panel, round {paid_stages + 1}", [request], outlook, ask_limit=limit)


def standing_of(spec: Spec, facts: Facts) -> Standing:
    """Every local estimate must have been made."""
    screen = spec.screen
    assert screen
    value, sd = _before_asking(facts, spec.prop.name)
    asked, answered, compared = (np.zeros(len(value), dtype=bool) for _ in range(3))
    comparisons = []
    for _, question, molecules, _, consensus in facts.items():
        asked[list(molecules)] = True
        if consensus and consensus.estimate:
            value[molecules], sd[molecules] = consensus.estimate.value, consensus.estimate.sd
            answered[molecules] = True
        elif question is Question.ORDER and consensus and consensus.votes:
            comparisons.append((molecules[0], molecules[1], consensus.votes))
            compared[list(molecules)] = True
    eligible = np.ones(len(value))
    for each in screen.requirements:
        own = each.prop.name == spec.prop.name
        eligible *= chance_within(
            *((value, sd) if own else _before_asking(facts, each.prop.name)), each.low, each.high
        )
    beliefs = Beliefs(value, sd, eligible)
    goal = Goal(screen.count, screen.share, screen.bottom, screen.window)
    return Standing(
        goal, merge_comparisons(beliefs, comparisons) if comparisons else beliefs, asked, answered, compared
    )


def _before_asking(facts: Facts, property_name: str) -> tuple[Floats, Floats]:
    local, measured = facts.estimates(property_name), facts.molecules.measured[property_name]
    unknown = np.isnan(measured)
    return np.where(unknown, local["value"], measured), np.where(unknown, local["sd"], 0.0)
