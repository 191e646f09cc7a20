import gc
import json
import tracemalloc
from io import BytesIO

from django.core.handlers.wsgi import WSGIHandler
from django.test import RequestFactory

from workbench.admission.memory import MAX_GARBAGE_BYTES
from workbench.server.answers import answer_to


def test_large_bodies_do_not_pile_up_until_python_collects(committed_cast):
    # A million bytes, which take over 10 MB once parsed.
    content, handler = json.dumps({"name": ["ab"] * 170_000}).encode(), WSGIHandler()
    headers = {"Authorization": f"Bearer {committed_cast.ada.token}"}
    environ = RequestFactory().patch("/api/tenants/acme", content, "application/json", headers=headers).environ
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(5):
            assert answer_to(handler, {**environ, "wsgi.input": BytesIO(content)}).status == 400
        assert tracemalloc.get_traced_memory()[0] < MAX_GARBAGE_BYTES
    finally:
        tracemalloc.stop()
        gc.enable()
