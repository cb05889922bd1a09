"""Microsoft's Responses server, with the handler of with_kit.py: `python with_agentserver.py PORT`.

Like the kit, it stores in memory, and has no tracing or access log.
"""

import asyncio
import sys

from azure.ai.agentserver.responses import (
    InMemoryResponseProvider,
    ResponsesAgentServerHost,
    TextResponse,
)

app = ResponsesAgentServerHost(
    store=InMemoryResponseProvider(), configure_observability=None, access_log=None
)


@app.response_handler
async def count(request, context, cancellation_signal):
    deltas, pause = map(float, (await context.get_input_text()).split())
    history = await context.get_history()

    async def words():
        yield f"After {len(history)} items:"
        for _ in range(int(deltas)):
            yield " word"
            if pause:
                await asyncio.sleep(pause)

    return TextResponse(context, request, text=words())


app.run("127.0.0.1", int(sys.argv[1]))
