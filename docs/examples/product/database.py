"""The product's own data. The hub knows nothing of it."""

import os
import sqlite3
from contextlib import closing


def query(statement, *values):
    with closing(sqlite3.connect(os.environ.get("DATABASE", "ledger.sqlite3"))) as connection, connection:
        connection.row_factory = sqlite3.Row
        return connection.execute(statement, values).fetchall()


def create_tables():
    query("CREATE TABLE IF NOT EXISTS sessions (id TEXT PRIMARY KEY, tokens TEXT)")
    query("CREATE TABLE IF NOT EXISTS invoices (org_id TEXT, number INTEGER, amount INTEGER, UNIQUE (org_id, number))")


def add_sample_invoices(org_id):
    for number, amount in enumerate([1200, 450, 89], start=1):
        query("INSERT OR IGNORE INTO invoices VALUES (?, ?, ?)", org_id, number, amount)
