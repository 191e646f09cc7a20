"""An open stream trusts the gates' last answer while its stamp is unchanged, so the stamp must miss nothing."""

import re

from django.apps import apps
from django.db import connection

from sharing.chat.stream.reauthorization import Holder, Pass, check, reopen, stamps
from sharing.gate import caller_of
from tenancy.authz.credentials import bearer_credential
from tenancy.authz.gate import look_up

# Read by the gates, but fixed for the life of a grant, whose id the stamp holds.
FIXED = {"effect", "action", "resource"}


def pass_for(cast, launch, person):
    credential = bearer_credential(f"Bearer {person.token}")
    return Pass(credential, None, caller_of(look_up(credential, "globex")[1], launch.id))


def schema_words_read_by(work):
    schema = {
        word
        for model in apps.get_models()
        for word in (model._meta.db_table, *(field.column for field in model._meta.concrete_fields))
    }
    statements = []

    def note(execute, sql, *arguments):
        statements.append(re.sub(r"'[^']*'|%\(\w+\)s|AS text", "", sql))
        return execute(sql, *arguments)

    with connection.execute_wrapper(note):
        assert work()
    return schema & set(re.findall(r"\w+", " ".join(statements)))


def test_the_stamp_reads_every_table_and_column_that_the_gates_do(cast, launch):
    """A new rule in either gate fails this, until the stamp covers it."""
    held = pass_for(cast, launch, cast.val)
    assert schema_words_read_by(lambda: reopen(held)) - schema_words_read_by(lambda: stamps([held])) == FIXED


def test_checking_any_number_of_unchanged_streams_is_two_statements(
    cast, launch, django_assert_num_queries, monkeypatch
):
    monkeypatch.setattr("time.monotonic", lambda: 0)
    holders = [Holder(pass_for(cast, launch, person)) for person in (cast.val, cast.dee) * 50]
    assert all(check(holders))
    with django_assert_num_queries(2):
        assert all(check(holders))
    cast.gus.api.delete(f"{launch.shared}/share-members/{holders[0].held.caller.principal}", 204)
    assert [bool(clearance) for clearance in check(holders)] == [False, True] * 50
