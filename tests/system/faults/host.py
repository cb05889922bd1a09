"""A host program whose tool never returns, and leaves a line in a file each time that it runs."""

import sys

import msgspec
import trio

from tutorium import ServerTool, load_config, open_tutor


class Note(msgspec.Struct):
    note: str


async def stall(context, arguments):
    async with await trio.open_file("tool-runs", "a") as runs:
        await runs.write("ran\n")
    await trio.sleep_forever()


async def main():
    tool = ServerTool(name="stall", description="Stalls.", arguments=Note, run=stall)
    async with open_tutor(load_config(), tools=[tool]) as tutor, trio.open_nursery() as nursery:
        address = await nursery.start(tutor.serve, "127.0.0.1", int(sys.argv[1]))
        print(f"ready at {address}", flush=True)


if __name__ == "__main__":
    trio.run(main)
