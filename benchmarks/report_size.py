"""A large screen's report, built and opened: python -m benchmarks.report_size LIBRARY.smi.gz [TOP]

It screens the library with no panel in a home of its own, for the top 30% unless told otherwise.
Opening runs from the request for the file until Chromium shows the first card.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.harness import Socrates
from tests.report.browser import chromium

OPENINGS = 3


def main(library: str, top: str = "30%") -> None:
    with tempfile.TemporaryDirectory() as folder:
        socrates = Socrates(folder)

        def seconds(*arguments: object) -> float:
            started = time.perf_counter()
            socrates(*arguments, timeout=7200)
            return time.perf_counter() - started

        screening = seconds("screen", Path(library).resolve(), "--top", top, "-o", "rows.csv")
        exporting = seconds("export", "last", "-o", "rows.csv")
        building = seconds("report", "last", "-o", "report.html")
        report = Path(folder) / "report.html"
        openings = []
        with chromium() as browser:
            for _ in range(OPENINGS):
                page = browser.new_context(offline=True).new_page()
                started = time.perf_counter()
                page.goto(report.as_uri())
                page.locator(".card").first.wait_for()
                openings.append(time.perf_counter() - started)
            print(*page.locator("#left-out").all_inner_texts())
        print(f"screen  {screening:6.1f} s")
        print(f"export  {exporting:6.1f} s")
        print(f"report  {building:6.1f} s (target 15), {building / exporting:.1f} times the export")
        print(f"size    {report.stat().st_size / 1e6:6.1f} MB (target 10)")
        print(f"open    {statistics.median(openings):6.2f} s (target 2), the median of {OPENINGS}")


if __name__ == "__main__":
    main(*sys.argv[1:])
