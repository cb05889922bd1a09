"""How quickly the pages open: `python benchmarks/page_load.py [RUNS]`.

Chromium opens each page of a real `tutorium serve` at 1.6 Mbit/s with 150 ms of latency, first with
an empty cache and then again. Each figure is the median of RUNS (5) fresh profiles. The server's
CPU time leaves out what it spends in as long a time with no visitor.
"""

import ctypes
import re
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.browser import chromium, visitor
from support.server import Server

IDLE_SECONDS = 5
NETWORK = {"latency": 150, "downloadThroughput": 200_000, "uploadThroughput": 94_000}
WHEN_SHOWN = """
new MutationObserver(() => {
  if (document.querySelector(%r)?.checkVisibility()) window.shownAt ??= performance.now();
}).observe(document, { subtree: true, childList: true, attributes: true });
"""
REQUESTS = """1 + performance.getEntriesByType("resource")
  .filter((each) => each.startTime < shownAt && each.transferSize > 0).length"""


def cpu_clock(pid):
    """A process's CPU time to the nanosecond. psutil's moves in steps of 10 ms."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError("the server's CPU clock cannot be read")
    return lambda: time.clock_gettime(clock.value)


def working_clock(pid):
    """The same, less the timers that run while the server is idle."""
    cpu = cpu_clock(pid)
    before = cpu()
    time.sleep(IDLE_SECONDS)
    idle_share = (cpu() - before) / IDLE_SECONDS
    print(f"An idle second costs the server {idle_share * 1000:.1f} ms of CPU.\n")
    return lambda: cpu() - idle_share * time.monotonic()


def visit(context, clock, address, shown):
    """Seconds and requests until `shown` appears, and the server's CPU ms for the whole load."""
    page = context.new_page()
    devtools = context.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.emulateNetworkConditions", {"offline": False, **NETWORK})
    page.add_init_script(WHEN_SHOWN % shown)
    before = clock()
    page.goto(address)
    while not page.evaluate("window.shownAt"):
        time.sleep(0.1)
    page.wait_for_load_state("networkidle")
    cpu = clock() - before
    figures = page.evaluate("shownAt") / 1000, page.evaluate(REQUESTS), cpu * 1000
    page.close()
    return figures


def main(runs=5):
    with Server() as server, chromium() as browser:
        link = re.search(r"http\S+#token=\S+", server.output())[0]
        pages = {"learner": (server.url, "#welcome-text:not(:empty)"), "teacher": (link, "h1")}
        time.sleep(IDLE_SECONDS)  # for the work of starting to end
        clock = working_clock(server.process.pid)
        print("| page | visit | seconds | requests | server CPU, ms |\n|-|-|-|-|-|")
        for name, page in pages.items():
            visits = []
            for _ in range(runs):
                with visitor(browser) as context:
                    visits.append([visit(context, clock, *page) for _ in range(2)])
            for which, each in zip(("first", "next"), zip(*visits, strict=True), strict=True):
                seconds, requests, cpu = map(statistics.median, zip(*each, strict=True))
                print(f"| {name} | {which} | {seconds:.2f} | {requests:.0f} | {cpu:.1f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
