"""The campaigns that the tests of the report read, by name."""

import fcntl
import json
from contextlib import contextmanager

from producer.explain import explain_row
from producer.report.page import build_page
from producer.results.export import export_rows
from shared.store.facts import open_facts
from tests.harness import Socrates, read_rows

MARKUP = "</script><script>alert(1)</script><img src=x onerror=alert(2)>"
HOSTILE = f"{MARKUP}\x1b[2J"


class Campaigns:
    def __init__(self, socrates, numbers):
        self.socrates, self.numbers = socrates, numbers

    @classmethod
    def once(cls, folder, run):
        socrates, index = Socrates(folder), folder / "numbers.json"
        with folder.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not index.exists():
                index.write_text(json.dumps(run(socrates)))
        return cls(socrates, json.loads(index.read_text()))

    @contextmanager
    def facts(self, name):
        with self.socrates.database() as database:
            yield open_facts(database, str(self.numbers[name]))

    def page(self, name):
        with self.facts(name) as facts:
            return build_page(facts)

    def explain(self, name, row, prompts=False):
        """On one line, so that a test need not know where it wraps."""
        with self.facts(name) as facts:
            return " ".join(explain_row(facts, row, with_prompts=prompts).split())

    def exported(self, name):
        path = self.socrates.folder / f"{name}.csv"
        with self.facts(name) as facts:
            export_rows(facts, str(path), selected_only=False)
        return read_rows(path)
