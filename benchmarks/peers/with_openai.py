"""The `openai` SDK with psycopg: two statements for each turn, and search by cosine in NumPy."""

import asyncio
from contextlib import asynccontextmanager

from openai import AsyncOpenAI
from psycopg_pool import AsyncConnectionPool
from retrieval import briefing, cited, nearest
from serving import DATABASE_URL, MODEL, POOL_SIZE, PROMPT, http_client, serve

TABLE = """
CREATE TABLE IF NOT EXISTS messages (
    conversation uuid, id bigserial, role text NOT NULL, content text NOT NULL, sources text[],
    PRIMARY KEY (conversation, id))
"""
ADD = """
INSERT INTO messages (conversation, role, content, sources)
VALUES (%(id)s, %(role)s, %(text)s, %(sources)s)
"""
ADD_AND_READ = f"""
WITH added AS ({ADD}) SELECT role, content FROM messages WHERE conversation = %(id)s ORDER BY id
"""


@asynccontextmanager
async def lifespan(app):
    client = AsyncOpenAI(http_client=http_client())
    pool = AsyncConnectionPool(
        DATABASE_URL, min_size=POOL_SIZE, kwargs={"autocommit": True}, open=False
    )

    async def answer(conversation, message, passages):
        passages += await asyncio.to_thread(nearest, message)
        async with pool.connection() as connection:
            question = {"id": conversation, "role": "user", "text": message, "sources": None}
            rows = await (await connection.execute(ADD_AND_READ, question)).fetchall()
        history = [{"role": role, "content": text} for role, text in [*rows, ("user", message)]]
        pieces, prompt = [], PROMPT + briefing(passages)
        stream = await client.responses.create(
            model=MODEL, instructions=prompt, input=history, store=False, stream=True
        )
        async for event in stream:
            if event.type == "response.output_text.delta":
                pieces.append(event.delta)
                yield event.delta
        reply = {"id": conversation, "role": "assistant", "text": "".join(pieces)}
        async with pool.connection() as connection:
            await connection.execute(ADD, reply | {"sources": cited(passages, reply["text"])})

    async with client, pool:
        async with pool.connection() as connection:
            await connection.execute(TABLE)
        yield {"answer": answer}


serve(lifespan)
