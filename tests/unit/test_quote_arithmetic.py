import pytest

from shared.campaigns.quote import duration_of, quote_loads
from shared.campaigns.workload import Habits, Load
from shared.settings.models import parse_model

LOAD = Load(calls=100, answers=100, characters=400_000, output_cap=40_000)
HABITS = Habits(calls=10, answers=10, characters=4000, tokens_in=1000, tokens_out=500, seconds=20.0)


def model(name="m", **settings):
    table = {"provider": "openai", "model": name, "base_url": "http://127.0.0.1:1/v1"}
    return parse_model(name, table | {"price_in": 1.0, "price_out": 10.0} | settings)


def quotes(*models, most=None):
    habits = {each.answer_fingerprint: HABITS for each in models}
    return quote_loads(models, habits, [{each.name: LOAD for each in models}], most)


def test_a_quote_follows_the_models_habits_and_its_worst_case_the_output_cap():
    [quote] = quotes(model(), most=[{"m": LOAD}, {"m": LOAD}])
    assert (quote.calls, quote.most_calls, quote.tokens_in, quote.tokens_out) == (100, 200, 100_000, 5000)
    assert (quote.usd, quote.most_usd) == pytest.approx((0.1 + 0.05, 0.2 + 0.8))


def test_thought_seen_with_single_items_is_not_multiplied_by_the_pack():
    thinker = model(thinking=True)
    habits = {thinker.answer_fingerprint: Habits(10, 10, 4000, 1000, tokens_out=10 * (1000 + 80))}
    [quote] = quote_loads([thinker], habits, [{"m": Load(2, 16, 4000, 40_000)}])
    assert quote.tokens_out == 2 * 1000 + 16 * 80


@pytest.mark.parametrize(
    ("limits", "seconds", "binding"),
    [
        ({"rpm": 10, "concurrency": 2}, 600, "rpm 10"),
        ({"rpm": 600, "concurrency": 2}, 100, "concurrency 2"),
        ({}, 20, "worker slots"),
    ],
)
def test_the_limit_that_binds_is_named(limits, seconds, binding):
    [quote] = quotes(model(**limits))
    assert duration_of(quote, [quote], slots=10) == (seconds, binding)


def test_models_of_one_account_share_its_token_limit():
    both = quotes(*(model(name, account="ours", tpm=10_000) for name in "ab"))
    alone, together = (duration_of(both[0], among, slots=10) for among in (both[:1], both))
    assert together == (2 * alone.seconds, "tpm 10,000")
