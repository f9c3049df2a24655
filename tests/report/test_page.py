"""The report in a real browser."""

import pytest
from playwright.sync_api import expect

from producer.report import page as page_module
from producer.report import payload
from tests.harness import read_rows
from tests.report.campaigns import MARKUP


def shown(page):
    return page.locator(".card").evaluate_all("cards => cards.map(card => Number(card.dataset.row))")


def story(page, row):
    page.locator(f".card[data-row='{row}'] h3 button").click()
    expect(page.locator("#story")).to_be_visible()
    return page.locator("#story")


def export(page):
    with page.expect_download() as download:
        page.locator("#export").click()
    return read_rows(download.value.path())


def test_sort_filter_search_tick_three_and_export_exactly_those(open_report, campaigns):
    rows = dict(enumerate(campaigns.exported("local"), 1))
    values = {number: float(row["grease_estimate"]) for number, row in rows.items() if row["rank"]}
    page = open_report("local")
    assert [rows[number]["rank"] for number in shown(page)] == list("123456")
    expect(page.locator(".card svg.structure")).to_have_count(6)
    expect(page.locator("#export")).to_be_disabled()

    page.select_option("#view", "All rows")
    page.select_option("#sort", "Grease, lowest first")
    assert shown(page) == [*sorted(values, key=values.get), 16, 17]
    middle = sorted(values.values())[7]
    page.fill("#least", str(middle))
    assert set(shown(page)) == {number for number, value in values.items() if value >= middle}
    page.fill("#least", "")
    page.select_option("#filter", "Measured")
    assert shown(page) == [15]
    page.select_option("#filter", "None")

    for words, number in (("HYPERLINK", 2), ("quoted two", 3), ("007", 7)):
        page.fill("#search", words)
        assert shown(page) == [number]
        page.locator(".card input").check()
    page.fill("#search", "known")
    page.locator(".card input").check()
    page.locator(".card input").uncheck()

    ticked = export(page)
    assert ticked == [rows[number] for number in sorted((2, 3, 7), key=values.get)]
    assert {row["name"] for row in ticked} == {'\'=HYPERLINK("x")', 'two, "quoted"\nlines', "amine 7"}
    assert {row["input_status"] for row in ticked} == {"002", "003", "007"}


def test_a_search_offers_matches_outside_the_selection(open_report):
    page = open_report("local")
    page.fill("#search", "blend")
    assert shown(page) == []
    page.get_by_role("button", name="1 more among all rows").click()
    assert shown(page) == [17]


def test_markup_in_a_name_a_source_and_a_reasoning_is_text(open_report):
    page = open_report("predict")
    expect(page.locator(".card[data-row='1'] h3")).to_contain_text(f"name {MARKUP}")
    expect(page.locator("#rejected")).to_contain_text(f"broken {MARKUP}")
    dialog = story(page, 1)
    expect(dialog.locator(".case").first).to_contain_text(f"Source: lab {MARKUP}")
    expect(dialog.locator(".speaker").first).to_contain_text(f"reasoning {MARKUP}")
    expect(page.locator("script")).to_have_count(2)
    expect(page.locator("img")).to_have_count(0)


def test_a_story_gives_each_answer_and_the_cases_with_reflections(open_report, campaigns):
    page, row = open_report("predict"), campaigns.exported("predict")[3]
    dialog = story(page, 4)
    expect(dialog).to_contain_text(
        f"interval {float(row['grease_low']):.2f} to {float(row['grease_high']):.2f}"
    )
    for model in ("kimi", "glm"):
        speaker = dialog.locator(".speaker", has_text=model)
        expect(speaker).to_contain_text("prior ")
        expect(speaker).to_contain_text(f"posterior {float(row[f'grease_{model}']):.2f}")
    expect(dialog.locator(".case svg").first).to_have_attribute("aria-label", row["nearest_case"])
    expect(dialog.locator(".case").first).to_contain_text("Simulated rule")


def test_the_widest_disagreement_comes_first_and_opens_its_story(open_report, campaigns):
    rows = campaigns.exported("predict")[:14]
    gaps = [abs(float(row["grease_kimi"]) - float(row["grease_glm"])) for row in rows]
    page = open_report("predict")
    page.locator("#disputes button").first.click()
    expect(page.locator("#story-title")).to_contain_text(f"Row {gaps.index(max(gaps)) + 1}:")


@pytest.mark.parametrize(
    ("name", "section", "text"),
    [
        ("local", "#distribution", "cut"),
        ("screen", "#disputes", "kimi"),
        ("stopped", "#unfinished", "socrates resume 5"),
        ("reused", "#record", "dated-0125"),
        ("compare", "#cards", "B is higher"),
        ("learn", "#cards", "measured"),
        ("regression", "#scores", "Table 1. Errors, with 95% bootstrap intervals"),
        ("ranking", "#scores", "Does the panel beat the local estimate?"),
    ],
)
def test_every_kind_opens_fits_a_telephone_and_exports_its_rows(open_report, campaigns, name, section, text):
    page = open_report(name)
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator(section)).to_contain_text(text)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "NaN" not in page.locator("main").inner_text()
    loaded = page.locator("img").evaluate_all("images => images.filter(image => image.naturalWidth).length")
    assert loaded == (3 if section == "#scores" else 0)
    page.select_option("#view", "All rows")
    page.select_option("#sort", "Input order")
    page.locator("#tick-all").click()
    assert export(page) == campaigns.exported(name)
    expect(story(page, 1).locator(".case").first).to_contain_text("Source: lab")


def test_a_campaign_too_large_for_the_page_says_what_is_left_out(open_report, monkeypatch):
    monkeypatch.setattr(page_module, "MOST_LISTED", 10)
    monkeypatch.setattr(payload, "MOST_DETAILED", 4)
    page = open_report("local")
    expect(page.locator("#left-out")).to_contain_text("lists 10 of the 17 rows, among them all 6 selected")
    expect(page.locator("#left-out")).to_contain_text("socrates export 1")
    expect(page.locator(".card .undrawn")).to_have_count(4)
    last = shown(page)[-1]
    expect(story(page, last)).to_contain_text(f"socrates explain 1 {last}")


def test_the_policy_stops_a_script_that_is_not_the_pages_own(browser, campaigns):
    intruder = "<script>document.title = 'ran'</script></body>"
    page = browser.new_page(offline=True)
    page.set_content(campaigns.page("local").replace("</body>", intruder))
    page.locator(".card").first.wait_for()
    assert page.title() == "Top 6 by Grease: library.csv"
    page.close()
