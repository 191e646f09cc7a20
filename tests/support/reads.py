from django.db import connection


def rows_read_so_far(tables):
    """By PostgreSQL in this transaction, from the tables whose names are LIKE this."""
    with connection.cursor() as cursor:
        sql = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables WHERE relname LIKE %s"
        cursor.execute(sql, [tables])
        return int(cursor.fetchone()[0])
