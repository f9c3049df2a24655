"""The plan of `compare`: votes on each pair, then reviews if the strategy has reviewers."""

import numpy as np

from shared.campaigns.forecast import Forecast, Outlook
from shared.campaigns.plans.stages import Ask, Facts, Finish, Molecules, Request, Stage
from shared.campaigns.record import Progress
from shared.campaigns.spec import Spec
from shared.method.questions import Question


def plan_compare(spec: Spec, facts: Facts, paid_stages: int, progress: Progress) -> Stage:
    if not spec.panel:
        return Finish()
    if paid_stages == 0:
        measured = ~np.isnan(facts.molecules.measured[spec.prop.name])
        pairs = dict.fromkeys(as_asked(spec, facts.molecules, pair) for pair in facts.listed_pairs())
        open_pairs = [(a, b) for a, b in pairs if a != b and not (measured[a] and measured[b])]
        seats = spec.seats(both_orders=spec.strategy == "calibrated")
        reviews = Forecast(Question.REVIEW.steps, len(open_pairs), spec.review_seats(), spec.packs[0])
        return Ask(
            "comparing", [Request(Question.ORDER, open_pairs, seats, spec.packs[0])], Outlook([reviews])
        )
    return ask_reviewers(spec, facts) if paid_stages == 1 else Finish()


def as_asked(spec: Spec, molecules: Molecules, pair: tuple[int, ...]) -> tuple[int, ...]:
    """`calibrated` asks both ways round, so a pair and its reverse are one item."""
    return tuple(sorted(pair, key=molecules.smiles.__getitem__)) if spec.strategy == "calibrated" else pair


def ask_reviewers(spec: Spec, facts: Facts) -> Ask:
    """Reviewers read the votes that were cast on the pair as it is given."""
    voted = [
        (item, arguments)
        for item in (facts.items() if spec.review_seats() else ())
        if item.question is Question.ORDER and item.consensus
        if (arguments := tuple(each for each in item.consensus.arguments if not each.vote.swapped))
    ]
    requests = [
        Request(
            Question.REVIEW,
            [item.molecules for item, _ in voted if item.pack_size == size],
            spec.review_seats(),
            size,
            [arguments for item, arguments in voted if item.pack_size == size],
        )
        for size in spec.packs
    ]
    return Ask("reviewing", requests)
