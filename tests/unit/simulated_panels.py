"""Seeded stand-ins for a local model and a panel, as plain numbers with a known truth."""

import numpy as np
from scipy.special import expit

from shared.method.consensus import Combiner, panel_mean
from shared.method.error_law import Z90
from shared.method.evaluation_ranking import score_ranking
from shared.method.evaluation_regression import score_regression
from shared.method.evaluation_sampling import assign_folds, sample_pairs
from shared.method.funnel import ask_limit, merge_comparisons, next_round, pairs_at_cut
from shared.method.opinions import Estimate, Opinion, PairTrial, Trial, Vote
from shared.method.selection import Beliefs, select
from shared.method.voting import PairJudge
from shared.settings.properties import built_in_properties

LOGP = built_in_properties()["logp"]
MODELS = ("deepseek", "doubao", "glm", "kimi", "qwen")
NOISE = 0.15
SETTINGS = {
    "plain": {},
    "shared bias 0.3": {"bias": 0.3},
    "one model with SD 1.5": {"first_noise": 1.5},
    "one model recalls 60%": {"first_recalls": 0.6},
}


def estimate(value, sd):
    return Estimate(value, sd, value - Z90 * sd, value + Z90 * sd)


def local_arrays(rng, size, local_sd, understated=1.0):
    """Truth, and estimates with heavy-tailed errors (t, 5 degrees) whose sd varies by molecule."""
    sd = local_sd * rng.lognormal(-0.09, 0.3, size)
    value = rng.normal(2.0, 1.5, size)
    truth = np.round(value + sd * Z90 / 2.015 * rng.standard_t(5, size), 2)
    return truth, value, sd / understated


def trials(
    rng, size, local_sd=0.25, bias=0.0, first_noise=NOISE, first_recalls=0.0, common=0.0, anchoring=0.0
):
    truth, value, sd = local_arrays(rng, size, local_sd)
    centre = truth + bias + rng.normal(0, common, size) + anchoring * (value - truth)
    answers = centre[:, None, None] + rng.normal(0, [[first_noise], *[[NOISE]] * 4], (size, 5, 2))
    remembered = rng.random(size) < first_recalls
    answers[remembered, 0] = truth[remembered, None]
    return [
        Trial(
            f"m{row}",
            f"f{row}",
            float(truth[row]),
            estimate(float(value[row]), float(sd[row])),
            tuple(Opinion(name, f"{name}-1", *said) for name, said in zip(MODELS, by_model, strict=True)),
        )
        for row, by_model in enumerate(answers.round(2).tolist())
    ]


def regression_outcome(seed, local_sd, history=200, unseen=2000, **setting):
    rng = np.random.default_rng(seed)
    combiner = Combiner(LOGP, trials(rng, history, local_sd, **setting), "calibrated")
    fresh = trials(rng, unseen, local_sd, **{**setting, "first_recalls": 0.0})
    found = [(trial, combiner.combine(trial.local, trial.opinions)) for trial in fresh]
    return {
        "local": np.mean([abs(trial.local.value - trial.measured) for trial in fresh]),
        "mean": np.mean([abs(panel_mean(trial.opinions) - trial.measured) for trial in fresh]),
        "calibrated": np.mean([abs(best.value - trial.measured) for trial, best in found]),
        "coverage": np.mean([best.low <= trial.measured <= best.high for trial, best in found]),
    }


def vote(model, side, confidence=0.8, swapped=False, run=0):
    return Vote(model, f"{model}-1", run, swapped, side, confidence, side, confidence)


def votes_on(rng, differences, orders, lean=0.0, noise=NOISE * 2**0.5, graded=True):
    """Each model perceives its difference with noise, and leans to the molecule that it is shown first."""
    votes = []
    for model, difference in zip(MODELS, differences, strict=True):
        for run, swapped in enumerate(orders):
            seen = difference + (-lean if swapped else lean) + rng.normal(0, noise)
            confidence = float(expit(3 * abs(seen))) if graded else 0.8
            votes.append(vote(model, "a" if seen > 0 else "b", confidence, swapped, run))
    return tuple(votes)


def close_pairs(rng, size, local_sd=0.25, orders=(False, True), **habits):
    truth, value, sd = (column.reshape(size, 2) for column in local_arrays(rng, 2 * size, local_sd))
    differences = rng.choice([-1, 1], size) * rng.integers(1, 50, size) / 100
    shift = truth[:, 0] - differences - truth[:, 1]
    truth[:, 1], value[:, 1] = truth[:, 1] + shift, value[:, 1] + shift
    return [
        PairTrial(
            (f"m{2 * row}", f"m{2 * row + 1}"),
            (f"f{2 * row}", f"f{2 * row + 1}"),
            tuple(truth[row].tolist()),
            tuple(map(estimate, value[row].tolist(), sd[row].tolist())),
            votes_on(rng, [differences[row]] * 5, orders, **habits),
        )
        for row in range(size)
    ]


def ranking_outcome(seed, local_sd, history=200, unseen=2000, **habits):
    """Error rates on close pairs. `majority` gets two runs in one order, `calibrated` one in each."""
    rng = np.random.default_rng(seed)
    judge = PairJudge(LOGP, close_pairs(rng, history, local_sd, **habits), "calibrated")
    majority = PairJudge(LOGP, (), "majority")
    wrong, doubt = {"local": [], "majority": [], "calibrated": []}, []
    for pair in close_pairs(rng, unseen, local_sd, **habits):
        difference = pair.measured[0] - pair.measured[1]
        one_order = votes_on(rng, [difference] * 5, (False, False), **habits)
        verdicts = {
            "local": judge.decide(pair.smiles, pair.local, ()),
            "majority": majority.decide(pair.smiles, pair.local, one_order),
            "calibrated": judge.decide(pair.smiles, pair.local, pair.votes),
        }
        for name, verdict in verdicts.items():
            wrong[name].append((verdict.higher == "a") != (difference > 0))
        doubt.append(0.5 - abs(verdicts["calibrated"].p_a_higher - 0.5))
    return {name: np.mean(marks) for name, marks in wrong.items()} | {"stated": np.mean(doubt)}


def screen_outcome(seed, goal, size, local_sd, history, understated=1.0, bias=0.0):
    """Run the funnel beside an exhaustive screen. Models repeat in pairs the errors of their values."""
    rng = np.random.default_rng(seed)
    combiner = Combiner(LOGP, trials(rng, history, local_sd / understated, bias=bias), "calibrated")
    truth, value, sd = local_arrays(rng, size, local_sd, understated)
    answers = truth[:, None] + bias + rng.normal(0, NOISE, (size, 5))

    def combined(row):
        said = [
            Opinion(name, f"{name}-1", own, own)
            for name, own in zip(MODELS, answers[row].tolist(), strict=True)
        ]
        best = combiner.combine(estimate(float(value[row]), float(sd[row])), said)
        return best.value, best.sd

    exhaustive = Beliefs(*np.array([combined(row) for row in range(size)]).T, np.ones(size))
    beliefs, asked = Beliefs(value.copy(), sd.copy(), np.ones(size)), np.zeros(size, dtype=bool)
    wanted, local_only = select(goal, exhaustive).selected, select(goal, beliefs).selected
    sd_after = combiner.expected_sd(sd, MODELS)
    expected, limit = ask_limit(goal, beliefs, sd_after)
    rounds = 0
    while len(rows := next_round(goal, beliefs, asked, sd_after, rounds + 1, limit)):
        beliefs.value[rows], beliefs.sd[rows], asked[rows] = exhaustive.value[rows], exhaustive.sd[rows], True
        rounds += 1
    pairs = pairs_at_cut(goal, beliefs, asked)
    votes = [
        (a, b, votes_on(rng, answers[a] - answers[b], (False, True), lean=0.1, noise=0.1)) for a, b in pairs
    ]
    final = select(goal, merge_comparisons(beliefs, votes))
    return {
        "local": local_only[wanted].mean(),
        "found": final.selected[wanted].mean(),
        "answers": (asked.sum() + 2 * len(pairs)) / size,
        "asked": asked.sum(),
        "expected": expected,
        "limit": limit,
        "rounds": rounds,
        "stated": final.p_selected[final.selected].mean(),
        "right": select(goal, Beliefs(truth, np.zeros(size), np.ones(size)))
        .p_selected[final.selected]
        .mean(),
    }


def regression_scores(found, history=()):
    folds = assign_folds([trial.family for trial in found], 5, seed=1)
    crippen = [trial.measured + 0.4 * np.cos(50 * trial.measured) for trial in found]
    return score_regression(LOGP, found, folds, crippen, lambda fold: history, seed=1)


def ranking_scores(molecules, voting=True):
    """Two rounds of pairs, on which the first model also acts as the reviewer."""
    rng = np.random.default_rng(0)
    folds = assign_folds([trial.family for trial in molecules], 5, seed=1)
    sampled = [
        pair for turn in sample_pairs(folds, [m.measured for m in molecules], 2, seed=1) for pair in turn
    ]
    pairs = [
        PairTrial(
            (a.smiles, b.smiles),
            (a.family, b.family),
            (a.measured, b.measured),
            (a.local, b.local),
            votes_on(rng, [a.measured - b.measured] * 5, (False, True), lean=0.3) if voting else (),
        )
        for a, b in ((molecules[first], molecules[second]) for first, second in sampled)
    ]
    crippen = [trial.measured + 0.4 * np.cos(50 * trial.measured) for trial in molecules]
    return score_ranking(
        LOGP,
        pairs,
        [folds[first] for first, _ in sampled],
        {"reviewer": [pair.votes[:1] for pair in pairs]} if voting else {},
        [(crippen[first], crippen[second]) for first, second in sampled],
        lambda fold: (),
        molecules,
        crippen,
        seed=1,
    )
