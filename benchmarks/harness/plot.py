"""Draws the comparison, with the peers' matplotlib: `python plot.py RESULTS SVG`."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from results import Results

NAMES = {
    "tutorium": "Tutorium",
    "openai": "openai SDK",
    "agents": "Agents SDK",
    "langgraph": "LangGraph",
}
COLOURS = {"tutorium": "#1f66c1"}
PANELS = [
    ("real", "cpu_ms", "Server CPU per real turn, ms\n(less is better)"),
    ("capacity", "learners", "Learners with p99 first delta\nunder 1 s (more is better)"),
    ("real", "first_p99_ms", "p99 first delta at 200 learners, ms\n(less is better)"),
]


def main(results, svg):
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "benchmark", "font.size": 10}
    figure, panels = plt.subplots(1, 3, figsize=(10, 2.7), sharey=True, layout="constrained")
    for panel, (part, name, title) in zip(panels, PANELS, strict=True):
        for row, server in enumerate(NAMES):
            if values := [run[name] for run in results.runs(part, server)]:
                median = results.medians(part, server)[name]
                spread = [[median - min(values)], [max(values) - median]]
                panel.barh(row, median, xerr=spread, color=COLOURS.get(server, "#a8b0ba"))
                label = f"  {median:,.{name == 'cpu_ms':d}f}"
                panel.text(max(values), row, label, va="center")
        panel.set_title(title, fontsize=10, loc="left")
        panel.set(xticks=[], xlim=(0, panel.get_xlim()[1] * 1.15))
        panel.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].set_yticks(range(len(NAMES)), list(NAMES.values()))
    panels[0].set_ylim(len(NAMES) - 0.4, -0.6)
    note = "Bars are medians; lines span the runs."
    figure.supxlabel(note, fontsize=8, x=0.99, ha="right")
    figure.savefig(svg, metadata={"Date": None})


main(Results(Path(sys.argv[1])), sys.argv[2])
