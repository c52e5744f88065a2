"""Filling a store faster than the API could."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import chain

import psycopg

from tests.harness import Store

Row = Mapping[str, object]

DAY_MS = 86_400_000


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
