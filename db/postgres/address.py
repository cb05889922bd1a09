"""The database's URL, checked and completed."""

import os
import ssl

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from tutorium.core.errors import StorageError


def connection_string(url: str) -> str:
    """What to give libpq. `sslmode=verify-full` alone trusts the machine's authorities."""
    try:
        options = conninfo_to_dict(url)
    except psycopg.Error:  # its text would repeat the URL, password and all
        raise StorageError("the database URL is not a valid postgresql:// address") from None
    chosen = (
        options.keys() & {"sslrootcert", "service"}
        or "PGSSLROOTCERT" in os.environ
        or os.path.exists(os.path.expanduser("~/.postgresql/root.crt"))
    )
    if options.get("sslmode", os.environ.get("PGSSLMODE")) != "verify-full" or chosen:
        return url
    # Not `sslrootcert=system`: psycopg's own OpenSSL looks where it was built, not on this machine.
    return make_conninfo(url, sslrootcert=ssl.get_default_verify_paths().cafile)
