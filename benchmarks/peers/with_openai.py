"""The `openai` SDK with psycopg: two statements for each turn."""

from contextlib import asynccontextmanager

from openai import AsyncOpenAI
from psycopg_pool import AsyncConnectionPool
from serving import DATABASE_URL, MODEL, POOL_SIZE, PROMPT, http_client, serve

TABLE = """
CREATE TABLE IF NOT EXISTS messages (
    conversation uuid, id bigserial, role text NOT NULL, content text NOT NULL,
    PRIMARY KEY (conversation, id))
"""
ADD = "INSERT INTO messages (conversation, role, content) VALUES (%(id)s, %(role)s, %(text)s)"
ADD_AND_READ = f"""
WITH added AS ({ADD}) SELECT role, content FROM messages WHERE conversation = %(id)s ORDER BY id
"""


@asynccontextmanager
async def lifespan(app):
    client = AsyncOpenAI(http_client=http_client())
    pool = AsyncConnectionPool(
        DATABASE_URL, min_size=POOL_SIZE, kwargs={"autocommit": True}, open=False
    )

    async def answer(conversation, message):
        async with pool.connection() as connection:
            question = {"id": conversation, "role": "user", "text": message}
            rows = await (await connection.execute(ADD_AND_READ, question)).fetchall()
        history = [{"role": role, "content": text} for role, text in [*rows, ("user", message)]]
        pieces = []
        stream = await client.responses.create(
            model=MODEL, instructions=PROMPT, input=history, store=False, stream=True
        )
        async for event in stream:
            if event.type == "response.output_text.delta":
                pieces.append(event.delta)
                yield event.delta
        async with pool.connection() as connection:
            reply = {"id": conversation, "role": "assistant", "text": "".join(pieces)}
            await connection.execute(ADD, reply)

    async with client, pool:
        async with pool.connection() as connection:
            await connection.execute(TABLE)
        yield {"answer": answer}


serve(lifespan)
