"""The OpenAI Agents SDK, with its SQLAlchemy session on PostgreSQL.

Passages go in by dynamic instructions. Its guide also offers a search tool, at a second model call.
"""

import asyncio
from contextlib import asynccontextmanager

from agents import Agent, Runner, set_default_openai_client, set_tracing_disabled
from agents.extensions.memory import SQLAlchemySession
from openai import AsyncOpenAI
from openai.types.responses import ResponseTextDeltaEvent
from retrieval import briefing, nearest
from serving import DATABASE_URL, MODEL, POOL_SIZE, PROMPT, http_client, serve
from sqlalchemy.ext.asyncio import create_async_engine


@asynccontextmanager
async def lifespan(app):
    set_tracing_disabled(True)
    set_default_openai_client(AsyncOpenAI(http_client=http_client()), use_for_tracing=False)
    agent = Agent(
        name="Tutor", instructions=lambda run, _: PROMPT + briefing(run.context), model=MODEL
    )
    url = DATABASE_URL.replace("postgresql://", "postgresql+asyncpg://")
    engine = create_async_engine(url, pool_size=POOL_SIZE, max_overflow=0)
    await SQLAlchemySession("setup", engine=engine, create_tables=True).get_items()

    async def answer(conversation, message, passages):
        passages += await asyncio.to_thread(nearest, message)
        session = SQLAlchemySession(conversation, engine=engine)
        run = Runner.run_streamed(agent, message, session=session, context=passages)
        async for event in run.stream_events():
            if event.type == "raw_response_event" and isinstance(
                event.data, ResponseTextDeltaEvent
            ):
                yield event.data.delta

    yield {"answer": answer}
    await engine.dispose()


serve(lifespan)
