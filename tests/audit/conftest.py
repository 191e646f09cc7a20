import html
import re

import pytest


@pytest.fixture
def log(cast):
    """The rows of a log's page as text: Acme's as Ada sees it, unless told otherwise."""

    def read(query="", person=cast.ada, page="/t/acme/audit/"):
        response = person.browser.get(f"{page}?{query}")
        assert response.status_code == 200
        rows = re.findall(r"<tr>(<td.*?)</tr>", response.text, re.DOTALL)
        return [" ".join(html.unescape(re.sub(r"<[^>]+>", " ", row)).split()) for row in rows]

    return read
