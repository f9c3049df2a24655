import pytest
from hypothesis import given
from hypothesis import strategies as st

from producer.cli.parameters import names, pack_sizes, places, requirement, usd, window

READINGS = [
    (names, " kimi, glm,kimi,", ("kimi", "glm")),
    (usd, "$2.50", 2.5),
    (pack_sizes, "1, 8,08", (1, 8)),
    (places, "1", 1),
    (places, "100%", 1.0),
    (places, "0.5%", 0.005),
    (window, "-1.5:0", (-1.5, 0.0)),
    (requirement, "pkah = 9.5:", ("pkah", (9.5, None))),
]
MISTAKES = {
    names: [" , "],
    usd: ["-1", "nan", "inf", "1,5"],
    pack_sizes: ["0", "65", "1.5", ""],
    places: ["0", "0.3", "-5", "101%", "%", "1,000"],
    window: [":", "1", "2:1", "1:1", "1:2:3", "1,2:2,5", "nan:"],
    requirement: ["pkah", "pkah=9"],
}


@pytest.mark.parametrize(("read", "text", "value"), READINGS)
def test_values_are_read(read, text, value):
    assert read(text) == value and type(read(text)) is type(value)


@pytest.mark.parametrize(("read", "text"), [(read, text) for read in MISTAKES for text in MISTAKES[read]])
def test_mistakes_are_refused(read, text):
    with pytest.raises(ValueError, match=r"give|not|holds"):
        read(text)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True))
def test_any_two_ends_make_a_window(ends):
    low, high = sorted(ends)
    assert window(f"{low}:{high}") == (low, high)
