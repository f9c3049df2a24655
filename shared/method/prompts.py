"""Writes the prompt for a pack of targets, and the keys under which its answers may be reused."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from shared.cases.case import Reflection
from shared.cases.evidence import SimilarCase, SimilarPair
from shared.codec import digest
from shared.method.instructions import PROMPT_VERSION, instructions_for
from shared.method.opinions import Estimate
from shared.method.questions import Answer, Seat, Step, Subject
from shared.settings.properties import Property

Fields = dict[str, Any]


class Target(NamedTuple):
    subject: Subject
    prior: Answer | None = None  # this job's own, for a second step


class Prompt(NamedTuple):
    instructions: str
    message: str

    @property
    def characters(self) -> int:
        return len(self.instructions) + len(self.message)

    @property
    def most_tokens(self) -> int:
        """No tokeniser makes more tokens than bytes; the rest allows for the chat template."""
        return len(self.instructions.encode()) + len(self.message.encode()) + 64


def target_ids(count: int) -> list[str]:
    """A pack's ids follow no pattern, so that a model that numbers its answers itself matches none."""
    return ["1"] if count == 1 else [str(100 + pow(7, place, 887)) for place in range(1, count + 1)]


class Prompter(msgspec.Struct, frozen=True):
    """The prompts of one seat."""

    prop: Property
    seat: Seat
    paper_protocol: bool

    def write(self, step: Step, targets: Sequence[Target]) -> Prompt:
        shared: Fields = {"task": step.value}
        labels: dict[str, str] = {}
        described = [
            {"id": target_id, **self._describe(step, target, shared, labels)}
            for target_id, target in zip(target_ids(len(targets)), targets, strict=True)
        ]
        message = msgspec.json.encode({**shared, "targets": described}).decode()
        # JSON leaves these raw, yet some readers end a line at them.
        if not message.isascii():
            message = message.translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})
        return Prompt(instructions_for(step, self.prop, self.paper_protocol), message)

    def _describe(self, step: Step, target: Target, shared: Fields, labels: dict[str, str]) -> Fields:
        subject, prior = target.subject, target.prior or Answer()
        if len(subject.smiles) == 2:
            return self._describe_pair(step, subject, prior, shared, labels)
        fields: Fields = {"smiles": subject.smiles[0]}
        if step is Step.REFLECT:
            fields |= {
                "predicted": prior.value,
                "reasoning": prior.reasoning,
                "measured": subject.measured[0],
            }
        elif step is Step.POSTERIOR:
            fields |= {"prior": prior.value, "similar": self._cite(subject.evidence.cases[0], shared, labels)}
            if not self.paper_protocol and not subject.evidence.private_twins:
                fields["local_estimate"] = self._interval(subject.local[0])
        return fields

    def _describe_pair(
        self, step: Step, subject: Subject, prior: Answer, shared: Fields, labels: dict[str, str]
    ) -> Fields:
        sides = list(zip("ab", (1, 0) if self.seat.swapped else (0, 1), strict=True))
        fields: Fields = {side: subject.smiles[index] for side, index in sides}
        for side, index in sides:
            fields[f"{side}_weight"], fields[f"{side}_tpsa"] = subject.descriptors[index]
        if step is Step.PAIR_REFLECT:
            a, b = (subject.measured[index] for _, index in sides)
            assert a is not None and b is not None
            fields |= {"predicted_higher": prior.higher, "reasoning": prior.reasoning}
            fields["measured_difference"] = self._round(a - b)
        elif step is Step.PAIR_REVIEW:
            fields["opinions"] = [
                {
                    "higher": each.vote.posterior,
                    "confidence": each.vote.confidence,
                    "reasoning": each.reasoning,
                }
                for each in subject.arguments
            ]
        elif step is Step.PAIR_POSTERIOR:
            fields["prior"] = prior.higher
            fields["similar_pairs"] = [self._similar_pair(pair) for pair in subject.evidence.pairs]
            if not subject.evidence.pairs:
                shared["heuristics"] = self.prop.heuristics
            for side, index in () if self.paper_protocol else sides:
                fields[f"{side}_similar"] = self._cite(subject.evidence.cases[index], shared, labels)
                if index not in subject.evidence.private_twins:
                    fields[f"{side}_local_estimate"] = self._interval(subject.local[index])
        return fields

    def _cite(self, cases: Sequence[SimilarCase], shared: Fields, labels: dict[str, str]) -> Fields:
        """Refer to each case by a label, and state it once however many targets cite it."""
        for case in cases:
            if case.smiles in labels:
                continue
            label = labels[case.smiles] = f"c{len(labels) + 1}"
            shared.setdefault("cases", {})[label] = [case.smiles, self._round(case.measured)]
            if reflection := self._choose(case.reflections):
                shared.setdefault("reflections", {})[label] = {
                    "error": self._round(float(reflection.prior) - reflection.measured),
                    "cause": reflection.cause,
                    "rule": reflection.rule,
                }
        return {labels[case.smiles]: round(case.similarity, 2) for case in cases}

    def _similar_pair(self, pair: SimilarPair) -> Fields:
        a, b = pair.smiles[::-1] if self.seat.swapped else pair.smiles
        difference = -pair.measured_difference if self.seat.swapped else pair.measured_difference
        fields: Fields = {"a": a, "b": b, "measured_difference": self._round(difference)}
        fields["similarity"] = round(pair.similarity, 2)
        if reflection := self._choose(pair.reflections):
            fields["reflection"] = {
                "was_right": (reflection.prior == "a") == (reflection.measured > 0),
                "cause": reflection.cause,
                "rule": reflection.rule,
            }
        return fields

    def _choose(self, reflections: Sequence[Reflection]) -> Reflection | None:
        """The model's own reflection, else another's: one a case keeps prompts short."""
        return min(reflections, key=lambda each: each.model != self.seat.model, default=None)

    def _interval(self, estimate: Estimate) -> list[float]:
        return [
            round(value, self.prop.decimals) + 0.0 for value in (estimate.value, estimate.low, estimate.high)
        ]

    def _round(self, value: float) -> float:
        return round(value, self.prop.decimals + 2) + 0.0  # adding 0.0 turns -0.0 into 0.0


class ReuseRule(msgspec.Struct, frozen=True):
    """Says when a stored answer stands for a new one."""

    prompter: Prompter
    answer_fingerprint: str  # the endpoint, the model and its settings
    pack_size: int
    whole_prompts: bool  # where a pack-mate's evidence could give a hidden value away

    def keys(self, step: Step, targets: Sequence[Target]) -> list[str]:
        """One key a target, each covering all that the model reads about it."""
        write = self.prompter.write
        if self.whole_prompts:
            return self.keys_in(write(step, targets), len(targets))
        return [self.keys_in(write(step, [target]), 1)[0] for target in targets]

    def keys_in(self, prompt: Prompt, targets: int) -> list[str]:
        # A target's own key says nothing of its pack-mates, so it must not pass for a whole prompt's.
        packing = (self.pack_size, self.whole_prompts and self.pack_size > 1)
        common = (self.answer_fingerprint, self.prompter.seat.run, packing, PROMPT_VERSION, prompt)
        return [digest(common, position) for position in range(targets)]
