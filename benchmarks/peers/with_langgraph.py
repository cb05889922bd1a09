"""LangGraph: a node that retrieves and one that answers, with its PostgreSQL checkpointer."""

from contextlib import asynccontextmanager

import retrieval
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessageChunk, SystemMessage
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool
from serving import DATABASE_URL, MODEL, POOL_SIZE, PROMPT, http_client, serve


class State(MessagesState):
    passages: list[str]


class LocalEmbeddings(Embeddings):
    def embed_documents(self, texts):
        return retrieval.VECTORS.tolist()

    def embed_query(self, text):
        return retrieval.embed(text).tolist()


@asynccontextmanager
async def lifespan(app):
    model = ChatOpenAI(
        model=MODEL, use_responses_api=True, http_async_client=http_client(), http_socket_options=()
    )

    async def retrieve(state: State):
        found = await store.asimilarity_search(state["messages"][-1].text, retrieval.CANDIDATES)
        return {"passages": retrieval.fitting(each.page_content for each in found)}

    async def tutor(state: State):
        prompt = SystemMessage(PROMPT + retrieval.briefing(state.get("passages")))
        return {"messages": await model.ainvoke([prompt, *state["messages"]])}

    store = InMemoryVectorStore.from_texts(retrieval.TEXTS, LocalEmbeddings())
    builder = StateGraph(State).add_sequence([retrieve, tutor]).add_edge(START, "retrieve")

    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    async with AsyncConnectionPool(
        DATABASE_URL, min_size=POOL_SIZE, kwargs=options, open=False
    ) as pool:
        checkpointer = AsyncPostgresSaver(pool)
        await checkpointer.setup()
        graph = builder.compile(checkpointer=checkpointer)

        async def answer(conversation, message, passages):
            async for mode, data in graph.astream(
                {"messages": [{"role": "user", "content": message}]},
                {"configurable": {"thread_id": conversation}},
                stream_mode=["messages", "updates"],
            ):
                if mode == "updates":
                    passages += data.get("retrieve", {}).get("passages", ())
                elif isinstance(data[0], AIMessageChunk) and (text := data[0].text):
                    yield text

        yield {"answer": answer}


serve(lifespan)
