"""The page's state module, under seeded random runs. It has no DOM, so Node runs it."""

import subprocess
from pathlib import Path

from support.programs import find_program

SEEDS = 100


def test_what_is_typed_is_sent_once_where_and_as_whom_it_was_typed_or_is_still_there():
    simulation = Path(__file__).with_name("outbox_simulation.js").as_uri()
    program = f"console.log(await (await import('{simulation}')).simulate({SEEDS}))"
    command = [find_program("node"), "--input-type=module", "--eval", program]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > 3 * SEEDS  # messages that reached the server
