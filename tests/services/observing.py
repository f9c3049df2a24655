"""Looks at running services from outside."""

import json
from contextlib import suppress

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.harness import wait_until


def addresses(socrates):
    return json.loads((socrates.home / "services" / "addresses.json").read_text())


def service_processes(socrates):
    files = (socrates.home / "services").glob("*.pid")
    return {path.stem: psutil.Process(int(path.read_text())) for path in files}


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    return True


def kill(*processes):
    for process in processes:
        process.kill()
    wait_until(lambda: all(map(has_ended, processes)))


def get(url, **options):
    return httpx.get(url, trust_env=False, timeout=30, **options)


def wait_for_http(url):
    def answers():
        with suppress(httpx.TransportError):
            return get(url).status_code

    wait_until(answers)


def scrape(flower_url, **options):
    """Values by (name, label values...)."""
    text = get(f"{flower_url}/metrics", **options).raise_for_status().text
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def newest_campaign(socrates):
    return socrates.status()["campaigns"][0]
