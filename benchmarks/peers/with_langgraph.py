"""LangGraph: a graph of one node, with its PostgreSQL checkpointer."""

from contextlib import asynccontextmanager

from langchain_core.messages import AIMessageChunk, SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool
from serving import DATABASE_URL, MODEL, POOL_SIZE, PROMPT, http_client, serve


@asynccontextmanager
async def lifespan(app):
    model = ChatOpenAI(
        model=MODEL, use_responses_api=True, http_async_client=http_client(), http_socket_options=()
    )

    async def tutor(state: MessagesState):
        return {"messages": await model.ainvoke([SystemMessage(PROMPT), *state["messages"]])}

    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    async with AsyncConnectionPool(
        DATABASE_URL, min_size=POOL_SIZE, kwargs=options, open=False
    ) as pool:
        checkpointer = AsyncPostgresSaver(pool)
        await checkpointer.setup()
        builder = StateGraph(MessagesState).add_node(tutor).add_edge(START, "tutor")
        graph = builder.compile(checkpointer=checkpointer)

        async def answer(conversation, message):
            async for chunk, _ in graph.astream(
                {"messages": [{"role": "user", "content": message}]},
                {"configurable": {"thread_id": conversation}},
                stream_mode="messages",
            ):
                if isinstance(chunk, AIMessageChunk) and (text := chunk.text):
                    yield text

        yield {"answer": answer}


serve(lifespan)
