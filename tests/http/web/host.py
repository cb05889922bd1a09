"""`tutorium serve` as a host program would run it, with a confirmation tool of its own."""

from pathlib import Path

import trio
from msgspec import Struct

from tutorium import ConfirmationTool, ToolResult, load_config, open_tutor


class Booking(Struct):
    day: str


async def book(context, booking, transaction):
    return ToolResult("Booked.", payload={"place": "Room 12"})


async def main():
    tool = ConfirmationTool(
        name="book_office_hour",
        description="Book an office hour.",
        title="Book an office hour?",
        arguments=Booking,
        apply=book,
    )
    config = load_config(Path("tutorium.toml"), data_dir=Path("data"))
    async with open_tutor(config, tools=[tool]) as tutor, trio.open_nursery() as nursery:
        print("ready at", await nursery.start(tutor.serve, "127.0.0.1", 0), flush=True)


if __name__ == "__main__":
    trio.run(main)
