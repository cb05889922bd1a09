"""How often the emergency line is missed, or given for nothing, on distress_messages.toml."""

import tomllib
from pathlib import Path

from tutorium.actors.turn.distress import need_in

MESSAGES = tomllib.loads(Path(__file__).with_name("distress_messages.toml").read_text("utf-8"))


def judged(part: str, label: str) -> dict[str, bool]:
    """Whether each message gets the line."""
    messages = (each for labelled in MESSAGES[part].values() for each in labelled[label])
    return {each: need_in(each) == "distress" for each in messages}


if __name__ == "__main__":
    for part in MESSAGES:
        distress, other = judged(part, "distress"), judged(part, "other")
        missed, alarms = len(distress) - sum(distress.values()), sum(other.values())
        print(f"{part}: {missed} of {len(distress)} missed, {alarms} of {len(other)} false alarms")
