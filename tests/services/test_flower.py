import re
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from shared.campaigns.record import Campaign, Tally
from shared.campaigns.spec import Kind
from tests.harness import new_amines, wait_until
from tests.servers import require_program
from tests.services.observing import addresses, get, newest_campaign, scrape
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel
from worker.monitoring.totals import Totals

LOGIN = ("operator", "a:flower password")
QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture
def page():
    chromium = require_program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET_BROWSER)
        expect.set_options(timeout=60_000)
        yield browser.new_page(http_credentials={"username": LOGIN[0], "password": LOGIN[1]})
        browser.close()


def test_flower_shows_the_work_and_its_metrics_but_no_structure_or_secret(stack, page):
    prices = {"price_in": 1.0, "price_out": 4.0}
    models = {
        "kimi": SimulatedModel(key="sk-kimi-secret-0123456789", **prices),
        "qwen": SimulatedModel(key="sk-qwen-secret-0123456789", **prices),
    }
    molecules = new_amines(12)
    with Simulator(models) as simulator:
        stack.configure(simulator, kimi={"rpm": 600})
        stack("up", SOCRATES_FLOWER_AUTH=":".join(LOGIN), SIMULATED_QWEN_KEY="")
        up = addresses(stack)
        url, worker = up["flower_url"], stack.status()["workers"][0]["name"]
        for path in (
            "/",
            "/metrics",
            "/healthcheck",
            "/static/js/flower.js",
            "/api/workers",
            "/no-such-page",
        ):
            assert get(url + path).status_code == 401
            assert get(url + path, auth=(LOGIN[0], "wrong")).status_code == 401
        shutdown = httpx.post(f"{url}/api/worker/shutdown/{worker}", auth=LOGIN, trust_env=False)
        assert shutdown.status_code == 403

        page.goto(url)
        expect(page.locator("#workers-table")).to_contain_text(worker)
        campaign = stack("predict", stack.molecules(molecules), "--yes", "--detach").out.strip()
        expect(page.locator("#task-rate")).to_have_text(re.compile(r"[1-9]"))
        wait_until(lambda: newest_campaign(stack)["models"].get("kimi", {}).get("jobs_ended") == 12)
        seen = [page.content()]

        page.goto(f"{url}/tasks")
        task = page.locator("#tasks-table tr", has_text="socrates.ask").first
        expect(task).to_contain_text(re.compile(rf"'campaign': {campaign},.*'model': 'kimi'"))
        task.locator("a[href*='/task/']").first.click()
        expect(page.locator("main")).to_contain_text("kimi")
        seen.append(page.content())

        page.goto(f"{url}/broker")
        for queue in ("control", "local", "model.kimi", "model.qwen"):  # no worker reads the last
            expect(page.locator("#queue-table tr", has_text=queue).locator("td").nth(1)).to_have_text("0")
        seen.append(page.content())

        page.goto(f"{url}/worker/{worker}")
        assert "broker_read_url" in page.content()
        seen.append(page.content())
        seen += [get(url + path, auth=LOGIN).text for path in ("/api/tasks", "/api/workers", "/metrics")]
        for hidden in (*molecules, "-secret-", urlsplit(up["broker_url"]).password, up["retrieval_token"]):
            assert hidden not in "".join(seen)

        metrics, kimi = scrape(url, auth=LOGIN), simulator.stats()["kimi"]
        assert metrics["socrates_calls_total", "kimi"] == kimi.calls == 24
        assert metrics["socrates_spend_usd_total", "kimi"] == pytest.approx(kimi.bill)
        assert metrics["socrates_campaign_spend_usd", campaign] == pytest.approx(kimi.bill)
        assert metrics["socrates_jobs_finished_total", "kimi"] == 12
        assert metrics["socrates_refusals_total", "kimi"] == 0
        assert metrics["socrates_quota_rpm_limit", "kimi"] == 600
        assert 0 < metrics["socrates_quota_used_ratio", "kimi"] <= 24 / 600
        assert [metrics["socrates_backlog_jobs", name] for name in models] == [0, 12]
        assert [metrics["socrates_model_workers", name] for name in models] == [1, 0]
        assert metrics["flower_task_runtime_seconds_bucket", "320.0", "socrates.ask", worker] >= 12
        assert "The queue of qwen has no worker" in stack("doctor", code=1, SIMULATED_KIMI_KEY="").out

        stack("cancel", campaign)
        wait_until(lambda: newest_campaign(stack)["state"] == "cancelled")
        stack("delete", campaign)
        later = scrape(url, auth=LOGIN)
        assert ("socrates_campaign_spend_usd", campaign) not in later
        assert later["socrates_spend_usd_total", "kimi"] == metrics["socrates_spend_usd_total", "kimi"]


def test_counters_start_at_zero_and_survive_deletion_and_resuming():
    def campaign(number, **tally):
        tallies = {"kimi": Tally(**tally)}
        return Campaign(
            id=number, kind=Kind.PREDICT, source="", embedded=False, created_at=0, tallies=tallies
        )

    totals = Totals([campaign(1, calls=100)])
    totals.update([campaign(1, calls=110), campaign(2, calls=5, jobs_ended=3, jobs_failed=2)])
    totals.update([campaign(2, calls=6, jobs_ended=1, jobs_failed=0)])
    totals.update([campaign(2, calls=8, jobs_ended=3, jobs_failed=1)])
    assert [totals.values[name, "kimi"] for name in ("calls", "jobs_finished", "jobs_failed")] == [18, 2, 3]
