"""Prompts, the keys under which their answers are reused, and the packs that they are asked in."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from shared.campaigns.packing import StoredAnswer, pack_batch, reuse_rule
from shared.campaigns.spec import Kind, Spec
from shared.campaigns.work import Batch
from shared.cases.case import Reflection
from shared.cases.evidence import Evidence, SimilarCase, SimilarPair
from shared.method.opinions import Estimate
from shared.method.prompts import Prompter, Target, target_ids
from shared.method.questions import Answer, Question, Seat, Step, Subject
from shared.settings.models import parse_model
from shared.settings.properties import built_in_properties

LOGP = built_in_properties()["logp"]
LOCAL = Estimate(0.5, 0.2, 0.17, 0.83)
PRIOR = Answer("m", "because", value=1.0, higher="a", confidence=0.8)
SEAT = Seat("kimi", 1)
MODEL = parse_model("kimi", {"provider": "moonshot", "model": "kimi-k3"})
SPEC = Spec(kind=Kind.PREDICT, prop=LOGP, snapshot="", models=(MODEL,), runs=2)
STUDY = replace(SPEC, kind=Kind.EVALUATE_REGRESSION)


def molecule(length, value=-1.31, reflections=()):
    evidence = Evidence(((SimilarCase("NCCO", value, 0.5, reflections),),))
    return Subject(("C" * length + "N",), (LOCAL,), (7.7777,), evidence=evidence)


def written(step, subjects, seat=SEAT):
    prompt = Prompter(LOGP, seat, False).write(step, [Target(subject, PRIOR) for subject in subjects])
    return json.loads(prompt.message.splitlines()[-1])


def test_only_a_reflection_shows_the_measured_value():
    steps = (Step.PRIOR, Step.POSTERIOR, Step.REFLECT)
    assert ["7.7777" in str(written(step, [molecule(1)])) for step in steps] == [False, False, True]


@given(st.text())
def test_a_reflection_stays_data_on_the_last_line_and_is_said_once(text):
    reflections = tuple(Reflection(("NCCO",), name, -1.0, -1.31, text, name, ()) for name in ("glm", "kimi"))
    asked = written(Step.POSTERIOR, [molecule(length, reflections=reflections) for length in (1, 2)])
    assert asked["cases"] == {"c1": ["NCCO", -1.31]}
    assert asked["reflections"] == {"c1": {"error": 0.31, "cause": text, "rule": "kimi"}}
    assert [(target["id"], target["similar"]) for target in asked["targets"]] == [
        (n, {"c1": 0.5}) for n in target_ids(2)
    ]


@pytest.mark.parametrize("step", [Step.PAIR_PRIOR, Step.PAIR_POSTERIOR, Step.PAIR_REFLECT])
def test_a_swapped_seat_reads_the_prompt_of_the_reversed_pair(step):
    def pair(way):
        cases = (SimilarCase("NCCO", -1.31, 0.7),), (SimilarCase("CCCN", 0.48, 0.8),)
        return Subject(
            smiles=("NCCCO", "CCCCN")[::way],
            local=(LOCAL, Estimate(1.0, 0.1, 0.8, 1.2))[::way],
            measured=(-1.12, 0.97)[::way],
            descriptors=((75.1, 46.3), (73.1, 26.0))[::way],
            evidence=Evidence(cases[::way], (SimilarPair(("NCCO", "CCCN")[::way], -1.79 * way, 0.7),)),
        )

    assert written(step, [pair(1)], Seat("kimi", 1, swapped=True)) == written(step, [pair(-1)])


def test_a_key_holds_all_that_could_change_the_answer():
    def key(spec=SPEC, seat=SEAT, pack_size=8, subject=None, prior=PRIOR, mates=()):
        targets = [Target(each, prior) for each in (subject or molecule(1), *mates)]
        return reuse_rule(spec, seat, pack_size).keys(Step.POSTERIOR, targets)[0]

    keys = [
        key(),
        key(seat=Seat("kimi", 2)),
        key(pack_size=1),
        key(subject=molecule(2)),
        key(subject=molecule(1, value=-1.3)),
        key(subject=replace(molecule(1), local=(Estimate(0.6, 0.2, 0.27, 0.93),))),
        key(prior=replace(PRIOR, value=1.1)),
        key(replace(SPEC, paper_protocol=True)),
        key(replace(SPEC, models=(replace(MODEL, model="kimi-k4"),))),
        key(replace(SPEC, models=(replace(MODEL, base_url="http://127.0.0.1:1/v1"),))),
        key(STUDY),
        key(STUDY, mates=[molecule(2)]),
    ]
    assert len(set(keys)) == len(keys)
    assert key(mates=[molecule(2)]) == key(replace(SPEC, models=(replace(MODEL, rpm=5),))) == key()


def packed(spec, count, pack_size, stored):
    subjects = [molecule(n + 1) for n in range(count)]
    batch = Batch(Question.VALUE, 0, pack_size, spec.seats(), 10, 100, list(zip(range(count))), subjects)
    return pack_batch(spec, batch, lambda keys: {key: StoredAnswer(key, PRIOR, 5.0) for key in keys & stored})


def keys_of(spec, pack_size, members, steps=Question.VALUE.steps):
    rule = reuse_rule(spec, SEAT, pack_size)
    return {
        key for step in steps for key in rule.keys(step, [Target(molecule(n + 1), PRIOR) for n in members])
    }


@given(st.integers(1, 12), st.integers(1, 5), st.sets(st.integers(0, 11)), st.sets(st.integers(0, 11)))
def test_each_step_of_each_job_is_either_reused_or_asked_once(count, pack_size, whole, begun):
    stored = keys_of(SPEC, pack_size, whole) | keys_of(SPEC, pack_size, begun, [Step.PRIOR])
    packing = packed(SPEC, count, pack_size, stored)
    done = {100 + 2 * n for n in whole if n < count}
    asked = Counter(job for planned in packing.packs for job in planned.pack.jobs)
    assert asked == dict.fromkeys(set(range(100, 100 + 2 * count)) - done, 1)
    assert all(len(planned.pack.jobs) <= pack_size for planned in packing.packs)
    assert packing.workload.first["kimi"].answers + packing.workload.reused == 4 * count


def test_a_study_reuses_only_whole_prompts():
    assert len(packed(STUDY, 3, 4, keys_of(STUDY, 4, range(3))).reused) == 6
    assert not packed(STUDY, 4, 4, keys_of(STUDY, 4, range(3))).reused
    assert not packed(STUDY, 1, 4, keys_of(SPEC, 4, range(3))).reused
