"""The Responses kit: `python with_kit.py PORT`. Its input is a number of deltas, and a pause."""

import sys

import trio

from tutorium.responses import Server


async def count(context, stream):
    deltas, pause = map(float, context.text.split())

    async def words():
        yield f"After {len(context.history)} items:"
        for _ in range(int(deltas)):
            yield " word"
            if pause:
                await trio.sleep(pause)

    await stream.text(words())


Server(count).run("127.0.0.1", int(sys.argv[1]))
