"""The report's pure parts."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from producer.report.distribution import Mark, cuts_of, distribution_of, reference_amines
from producer.report.drawings import draw
from producer.report.payload import fitting, pack
from producer.report.survey import priority
from shared.campaigns.spec import Screen
from shared.cases.case import Case
from shared.cases.view import CaseView, Snapshot

values = st.floats(-500, 500).map(lambda value: round(value, 3))


def test_a_drawing_keeps_its_letters_bonds_and_wedges():
    drawing = draw("C[C@@H](O)[C@@H](N)CCl")
    assert sorted(letter for *_, letter in drawing.letters) == sorted("OHNH2Cl")
    assert sum(path.count("M") for path in drawing.lines.values()) >= 5
    assert draw("C[C@H](O)CN").wedges != draw("C[C@@H](O)CN").wedges


@given(st.integers(1, 3000), st.floats(0, 1))
def test_the_top_and_both_sides_of_the_cut_come_first(count, share):
    ranks = np.random.default_rng(count).permutation(count + 1)  # the 0 is a rejected row
    cut = max(1, int(share * count))
    order = ranks[priority(ranks, (ranks > 0) & (ranks <= cut), ranks == 0)].tolist()
    assert sorted(order) == list(range(count + 1)) and order[-1] == 0
    assert {1, cut, min(cut + 1, count)} <= set(order[:11])
    assert set(range(1, cut + 1)) <= set(order[: cut + cut // 8 + 1])


@given(st.lists(st.text(max_size=300)), st.integers(0, 2000))
def test_what_is_kept_is_the_first_chunks_and_fits(chunks, room):
    kept, used = fitting(chunks, room)
    assert kept == chunks[: len(kept)]
    assert sum(len(pack(chunk)) for chunk in kept) <= used <= room
    assert fitting(chunks, 10**6)[0] == chunks


@given(st.lists(values, min_size=1), values, st.lists(values, max_size=4))
def test_the_histogram_holds_every_value_and_mark(listed, cut, references):
    every = np.array(listed)
    marks = [Mark("", value) for value in sorted(references)]
    chart = distribution_of(every, every[every >= cut], [Mark("cut", cut)], marks)
    assert sum(bar.total for bar in chart.bars) == len(every)
    assert sum(bar.selected for bar in chart.bars) == (every >= cut).sum()
    assert all(0 < chart.place(mark.value) < 100 for mark in (*chart.cuts, *chart.references))
    assert len(chart.bars) < 100 and len(chart.lanes()) == len(marks)


def test_the_cut_is_the_last_selected_value_or_the_window():
    selected = np.array([1.0, 3.0])
    assert cuts_of(Screen(count=2), selected) == [Mark("cut", 1.0)]
    assert cuts_of(Screen(count=2, bottom=True), selected) == [Mark("cut", 3.0)]
    assert cuts_of(Screen(window=(None, 4.0)), selected) == [Mark("to", 4.0)]


def test_only_measured_reference_amines_are_marked():
    view = CaseView(Snapshot((Case("NCCO", -1.31, "a source", "a family"),)))
    assert reference_amines(view) == [Mark("MEA", -1.31, "monoethanolamine")]
