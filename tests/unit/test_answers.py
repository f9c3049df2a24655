import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from producer.cli.parameters import LARGEST_PACK
from shared.method.answers import read_answers
from shared.method.prompts import target_ids
from shared.method.questions import Answer, Step
from shared.method.reply import Outcome
from shared.method.retries import Reaction, pause_before_retry, reaction_to, smaller_packs
from shared.settings.properties import built_in_properties

LOGP = built_in_properties()["logp"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from("1ab"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)
FIELDS = ("value", "higher", "confidence", "reasoning", "cause", "rule")


def read(entries, step=Step.PRIOR, targets=1):
    return read_answers(json.dumps({"answers": entries}), step, LOGP, targets, "m-1")


@given(st.permutations(range(1, 6)))
def test_answers_are_matched_by_id_and_never_by_position(order):
    answers = read([{"id": target_ids(5)[n - 1], "value": n / 2} for n in order], targets=5)
    assert [answer.value for answer in answers] == [0.5, 1.0, 1.5, 2.0, 2.5]


def test_a_missing_or_repeated_id_spoils_only_its_own_target():
    first, _, third = target_ids(3)
    entries = [
        {"id": id_, "value": value} for id_, value in [(int(first), 1), (first, 2), (third, 0), (9, 3)]
    ]
    twice, absent, good = read(entries, targets=3)
    assert "twice" in twice and "no answer" in absent and good == Answer("m-1", value=0.0)


@given(st.integers(2, LARGEST_PACK), st.integers(0, 2), st.integers(0, 1))
def test_a_model_that_numbers_its_answers_itself_answers_nothing(targets, start, dropped):
    entries = [{"id": start + place, "value": 1} for place in range(targets - dropped)]
    assert len(set(target_ids(targets))) == targets
    assert all(isinstance(each, str) for each in read(entries, targets=targets))


@pytest.mark.parametrize("text", ["<think>%s no", "<thinking>%s", "◁think▷%s", "%s or rather %s"])
def test_a_draft_is_no_answer(text):
    text = text.replace("%s", '{"answers": [{"id": "1", "value": 7.77}]}')
    assert read_answers(text, Step.PRIOR, LOGP, 1, "m") == ["the reply is not JSON"]


def test_a_backslash_that_escapes_nothing_is_text():
    text = r'{"answers": [{"id": "1", "reasoning": "C/C=C\C \(x\) \\ \"q\" \u00e9", "value": "\u22121"}]}'
    assert read_answers(text, Step.PRIOR, LOGP, 1, "m") == [Answer("m", r'C/C=C\C \(x\) \ "q" é', value=-1.0)]


@pytest.mark.parametrize("text", ["%s", '{"task": "prior", "answers": %s}'])
def test_the_list_may_stand_alone_or_beside_other_fields(text):
    text %= json.dumps([{"id": each, "value": 1} for each in target_ids(2)])
    assert read_answers(text, Step.PRIOR, LOGP, 2, "m") == [Answer("m", value=1.0)] * 2


@pytest.mark.parametrize(
    "wrapping",
    [
        "```json\n%s\n```",
        "Here: %s Done.",
        "For {NCCO}: %s (in {})",
        '<think>{"value": 9}</think>%s',
        '<thinking>{"answers": []}</thinking>%s',
        '◁think▷{"answers": []}◁/think▷%s',
    ],
)
def test_wrapping_is_ignored(wrapping):
    text = wrapping % '{"answers": [{"id": "1", "reasoning": "two\nlines", "value": "-1.3"}]}'
    assert read_answers(text, Step.POSTERIOR, LOGP, 1, "m") == [Answer("m", "two lines", value=-1.3)]


@pytest.mark.parametrize(
    "value", [None, "", True, "high", "1,5", [1], float("nan"), float("inf"), 1e12, 10**400]
)
def test_a_doubtful_value_is_no_answer(value):
    assert isinstance(read([{"id": "1", "value": value}])[0], str)


@pytest.mark.parametrize(
    "text", ["", "1.5", "}{", '{"answers": [{"id": "1", "value": 1.', '{"a":' * 9999 + "}"]
)
def test_text_that_is_no_object_answers_nothing(text):
    assert read_answers(text, Step.PRIOR, LOGP, 2, "m") == ["the reply is not JSON"] * 2


def test_a_vote_needs_a_side_and_a_probability_and_a_reflection_needs_words():
    votes = [{"higher": " B", "confidence": 0.7}, {"higher": "equal", "confidence": 0.7}]
    votes += [{"higher": "a", "confidence": 70}, {"higher": "a"}]
    entries = [{"id": each, **vote} for each, vote in zip(target_ids(4), votes, strict=True)]
    good, *bad = read(entries, Step.PAIR_PRIOR, 4)
    assert (good.higher, good.confidence) == ("b", 0.7) and all(isinstance(each, str) for each in bad)
    assert isinstance(read([{"id": 1, "cause": "\0 \0", "rule": "r"}], Step.REFLECT)[0], str)


@given(
    st.fixed_dictionaries({"id": st.just("1") | JSON}, optional=dict.fromkeys(FIELDS, JSON)),
    st.sampled_from(Step),
)
def test_any_entry_gives_a_reason_or_a_sound_answer(entry, step):
    [answer] = read([entry], step)
    if isinstance(answer, Answer):
        assert (answer.reasoning + answer.cause + answer.rule).isprintable()
        assert answer.rule or answer.higher or LOGP.is_plausible(answer.value)


@given(st.integers(1, 64), st.data())
def test_every_unanswered_job_is_asked_again_once_in_a_smaller_pack(asked, data):
    unanswered = list(range(data.draw(st.just(asked) | st.integers(0, asked))))
    packs = smaller_packs(unanswered, asked)
    assert [job for pack in packs for job in pack] == unanswered
    assert all(0 < len(pack) < max(asked, 2) for pack in packs)


def test_reactions_to_replies_without_an_answer():
    assert reaction_to(Outcome.RATE_LIMITED, 1) is Reaction.WAIT
    assert reaction_to(Outcome.NO_BALANCE, 8) is Reaction.SUSPEND
    assert [reaction_to(Outcome.TOO_LONG, targets) for targets in (8, 1)] == [
        Reaction.RETRY,
        Reaction.GIVE_UP,
    ]
    assert 0 == pause_before_retry(Outcome.OK, 5) < pause_before_retry(Outcome.SERVER_ERROR, 100) <= 8
