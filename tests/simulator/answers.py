"""What a simulated model says: a function of the model, the task and the molecule, and nothing else."""

import hashlib
import json
import math
from statistics import NormalDist

TASKS = ("prior", "posterior", "reflect", "pair_prior", "pair_posterior", "pair_review", "pair_reflect")
PLAIN_REPLY = "This is a simulated reply."

_REASONING = (
    "This answer is simulated and comes from no language model. A real one would weigh the carbon "
    "skeleton against the polar groups, compare the nearest measured cases, and correct its first "
    "estimate for hydrogen bonding and branching here."
)
_RULE = "Simulated rule: weigh polar groups against the carbon skeleton, and trust close measured cases."
_NORMAL = NormalDist()


def _uniform(*parts):
    digest = hashlib.blake2b(repr(parts).encode(), digest_size=6).digest()
    return (int.from_bytes(digest) + 0.5) / 2**48


def _normal(*parts):
    return _NORMAL.inv_cdf(_uniform(*parts))


def true_value(smiles, truth):
    """The table's value, or else one between -2 and 5 that depends on the SMILES alone."""
    return truth[smiles] if smiles in truth else round(7 * _uniform("truth", smiles) - 2, 2)


def read_question(message):
    """The task and targets in a prompt's last line; ("other", []) if the prompt is not one of ours."""
    last_line = message.rstrip().rpartition("\n")[2]
    try:
        question = json.loads(last_line)
        if question["task"] in TASKS:
            return question["task"], list(question["targets"])
    except (ValueError, KeyError, TypeError):
        pass
    return "other", []


class Mind:
    def __init__(self, name, model, truth):
        self.name, self.model, self.truth = name, model, truth

    def recalls(self, smiles):
        model = self.model
        listed = self.truth if model.recallable is None else model.recallable
        return model.recall > 0 and smiles in listed and _uniform("recall", self.name, smiles) < model.recall

    def value(self, task, smiles, seed=None):
        model = self.model
        value = true_value(smiles, self.truth)
        if self.recalls(smiles):
            return value
        noise = model.prior_noise if task.endswith("prior") else model.posterior_noise
        value += model.bias + noise * _normal(self.name, task, smiles, seed if model.vary_by_seed else None)
        if model.shared_noise:
            value += model.shared_noise * _normal("shared", smiles)
        return round(value, 3)

    def answer(self, task, target, seed):
        if task in ("prior", "posterior"):
            said = {"reasoning": _REASONING, "value": self.value(task, target["smiles"], seed)}
        elif task == "reflect":
            cause = f"I said {target['predicted']} for {target['smiles']}; it measures {target['measured']}."
            said = {"cause": f"Simulated cause: {cause}", "rule": _RULE}
        elif task == "pair_reflect":
            cause = (
                f"I put {target['predicted_higher']} higher for {target['a']} against {target['b']}; "
                f"the measured difference is {target['measured_difference']}."
            )
            said = {"cause": f"Simulated cause: {cause}", "rule": _RULE}
        else:
            gap = self.value(task, target["a"], seed) - self.value(task, target["b"], seed)
            gap += self.model.lean_to_a
            confidence = round(1 / (1 + math.exp(-4 * abs(gap))), 3)
            said = {"reasoning": _REASONING, "higher": "a" if gap >= 0 else "b", "confidence": confidence}
        return {"id": target["id"], **said}


def content(answers, fault):
    """The reply's text, spoilt if the fault is one of content."""
    if fault == "not_json":
        return "This simulated model would rather talk than give JSON."
    if not answers:
        return PLAIN_REPLY
    first, *rest = answers
    if fault in ("nan", "out_of_range"):
        answers = [_with_number(first, math.nan if fault == "nan" else 1e12), *rest]
    elif fault == "missing_id":
        answers = rest
    elif fault == "renumbered":
        answers = [answer | {"id": str(place)} for place, answer in enumerate(answers)]
    elif fault == "duplicate_id":
        # Two answers that disagree, so that a reader who takes either one is found out.
        answers = [_contradicted(first), first, *rest]
    return json.dumps({"answers": answers})


def _with_number(answer, number):
    field = next(name for name in ("value", "confidence", "rule") if name in answer)
    return answer | {field: number}


def _contradicted(answer):
    if "value" in answer:
        return answer | {"value": round(answer["value"] + 1, 3)}
    if "higher" in answer:
        return answer | {"higher": "b" if answer["higher"] == "a" else "a"}
    return answer | {"rule": "Simulated rule: the opposite."}
