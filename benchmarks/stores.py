"""Scratch stores of either kind, and filling them faster than the API could."""

import secrets
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from psycopg import sql

Row = Mapping[str, object]

DAY_MS = 86_400_000


@dataclass(frozen=True)
class Store:
    folder: Path
    database_url: str | None = None


@contextmanager
def scratch_store(postgres: str | None, keep_as: str | None = None) -> Iterator[Store]:
    """It is deleted afterwards, unless it has a name by which a later run finds it."""
    name = f"cyclesd_benchmark_{keep_as or secrets.token_hex(6)}"
    folder = Path(tempfile.gettempdir()) / name
    if postgres is None:
        try:
            yield Store(folder)
        finally:
            if keep_as is None:
                shutil.rmtree(folder, ignore_errors=True)
        return
    with psycopg.connect(postgres, autocommit=True) as cluster:
        if not cluster.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchone():
            cluster.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        try:
            yield Store(folder, urlsplit(postgres)._replace(path=f"/{name}").geturl())
        finally:
            if keep_as is None:
                cluster.execute(sql.SQL("DROP DATABASE {} (FORCE)").format(sql.Identifier(name)))


def insert_rows(store: Store, table: str, rows: Iterator[Row]) -> None:
    """The store must have its schema, and no server. Every row has the first one's columns."""
    first = next(rows)
    target = f"{table} ({', '.join(first)})"
    values = (list(row.values()) for row in chain([first], rows))
    if store.database_url is None:
        with closing(sqlite3.connect(store.folder / "cyclesd.db")) as file, file:
            file.execute("PRAGMA cache_size = -1000000")
            file.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(first))})", values)
        return
    with psycopg.connect(store.database_url, autocommit=True) as database:
        with database.cursor().copy(f"COPY {target} FROM STDIN") as copy:
            for row in values:
                copy.write_row(row)
        # Autovacuum would have done this to rows that arrived over months.
        database.execute(f"VACUUM ANALYZE {table}")
