"""A client of the teacher's API, and a look into the database, for Trio tests."""

import time
from contextlib import asynccontextmanager

import httpx
import jwt
import psycopg

from tutorium.db.teacher import TeacherTable

SECRET = "a secret of the course site, long enough for HS256"
SIGNED_IN = {"access": "signed_in", "sign_in": {"secret": SECRET, "issuer": "site"}}


def signed(subject, role="learner", issuer="site"):
    claims = {"sub": subject, "role": role, "iss": issuer, "exp": time.time() + 600}
    return {"Authorization": f"Bearer {jwt.encode(claims, SECRET)}"}


@asynccontextmanager
async def open_teacher(site, chatbot="tutor"):
    """Holds a new link's token. Paths are relative to the chatbot."""
    token, _ = await TeacherTable(site.tutor._services.database).issue_token()
    async with httpx.AsyncClient(
        base_url=f"{site.url}/teacher/api/chatbots/{chatbot}/",
        headers={"Authorization": f"Bearer {token}"},
        timeout=60,
        trust_env=False,
        verify=False,  # spares loading certificates; there is no TLS here
    ) as client:
        yield client


async def got(client, path):
    response = await client.get(path)
    assert response.status_code == 200, response.text
    return response.json()


def sql(database_url, statement, *params):
    with psycopg.connect(database_url, autocommit=True) as connection:
        cursor = connection.execute(statement, params or None)
        return cursor.fetchall() if cursor.description else None


def everything_stored(database_url):
    """Every row of every table of Tutorium's, as text."""
    tables = sql(database_url, "SELECT tablename FROM pg_tables WHERE schemaname = 'tutorium'")
    rows = " UNION ALL ".join(f"SELECT t::text FROM tutorium.{name} t" for (name,) in tables)
    return "\n".join(row for (row,) in sql(database_url, rows))
