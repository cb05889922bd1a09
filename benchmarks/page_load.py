"""How quickly the pages open: `python benchmarks/page_load.py [RUNS]`.

Chromium opens each page of a real `tutorium serve` at 1.6 Mbit/s with 150 ms of latency, first with
an empty cache and then again. Each figure is the median of RUNS (5) fresh profiles.
"""

import re
import statistics
import sys
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.browser import chromium, visitor
from support.server import Server

NETWORK = {"latency": 150, "downloadThroughput": 200_000, "uploadThroughput": 94_000}
WHEN_SHOWN = """
new MutationObserver(() => {
  if (document.querySelector(%r)?.checkVisibility()) window.shownAt ??= performance.now();
}).observe(document, { subtree: true, childList: true, attributes: true });
"""
REQUESTS = """1 + performance.getEntriesByType("resource")
  .filter((each) => each.startTime < shownAt && each.transferSize > 0).length"""


def visit(context, server, address, shown):
    """Seconds and requests until `shown` appears, and the server's CPU ms for the whole load."""
    page, process = context.new_page(), psutil.Process(server.process.pid)
    devtools = context.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", {"offline": False, **NETWORK})
    page.add_init_script(WHEN_SHOWN % shown)
    before = sum(process.cpu_times()[:2])
    page.goto(address)
    while not page.evaluate("window.shownAt"):
        time.sleep(0.1)
    page.wait_for_load_state("networkidle")
    cpu = sum(process.cpu_times()[:2]) - before
    figures = page.evaluate("shownAt") / 1000, page.evaluate(REQUESTS), cpu * 1000
    page.close()
    return figures


def main(runs=5):
    with Server() as server, chromium() as browser:
        link = re.search(r"http\S+#token=\S+", server.output())[0]
        pages = {"learner": (server.url, "#welcome-text:not(:empty)"), "teacher": (link, "h1")}
        print("| page | visit | seconds | requests | server CPU, ms |\n|-|-|-|-|-|")
        for name, page in pages.items():
            visits = []
            for _ in range(runs):
                with visitor(browser) as context:
                    visits.append([visit(context, server, *page) for _ in range(2)])
            for which, each in zip(("first", "next"), zip(*visits, strict=True), strict=True):
                seconds, requests, cpu = map(statistics.median, zip(*each, strict=True))
                print(f"| {name} | {which} | {seconds:.2f} | {requests:.0f} | {cpu:.0f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
