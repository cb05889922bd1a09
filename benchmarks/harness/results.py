"""The results file: {"machine": text, "parts": {part: {case: [figures of each run]}}}."""

import json
import statistics


class Results:
    def __init__(self, file):
        self.file = file
        self.data = json.loads(file.read_text()) if file.exists() else {"parts": {}}
        self._begun = set()

    def add(self, part, case, figures):
        """A case's first new run replaces its old ones. All else in the file is kept."""
        cases = self.data["parts"].setdefault(part, {})
        if (part, case) not in self._begun:
            self._begun.add((part, case))
            cases[case] = []
        cases[case].append({name: round(value, 2) for name, value in figures.items()})
        self.file.parent.mkdir(parents=True, exist_ok=True)
        draft = self.file.with_suffix(".new")
        draft.write_text(json.dumps(self.data, indent=1) + "\n")
        draft.replace(self.file)

    def runs(self, part, case="tutorium"):
        return self.data["parts"].get(part, {}).get(case, [])

    def medians(self, part, case="tutorium"):
        """Empty if the case has not been measured."""
        runs = self.runs(part, case)
        return {
            name: statistics.median(run[name] for run in runs if name in run)
            for name in (runs[0] if runs else ())
        }
