import pytest
from django.db import IntegrityError

from tenancy.db.bulk import insert_all
from tenancy.models import AuditEvent, Role

AWKWARD = ["", "\\N", "\\.", 'tab\t"line"\r\n', "back\\slash", "山田 😀", Role.ADMIN]


def test_many_rows_are_stored_exactly_as_one_would_be(db):
    events = [
        AuditEvent(action=text, actor_label=text, as_operator=bool(text), after={"text": text} if text else None)
        for text in AWKWARD * 20
    ]
    insert_all(events)
    columns = [field.attname for field in AuditEvent._meta.concrete_fields]
    stored = {row["id"]: row for row in AuditEvent.objects.values(*columns)}
    assert stored == {event.id: {column: getattr(event, column) for column in columns} for event in events}
    assert AuditEvent.objects.filter(after__isnull=True).count() == 20
    with pytest.raises(IntegrityError):
        insert_all(events)
