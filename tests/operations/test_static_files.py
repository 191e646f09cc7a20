import gzip
import re

from django.templatetags.static import static

STYLES = "workbench/theme.css"


def test_a_file_is_compressed_for_those_who_can_read_that(client, db):
    plain, packed = (client.get(static(STYLES), headers={"Accept-Encoding": way}) for way in ("identity", "gzip, br"))
    assert gzip.decompress(packed.content) == b"".join(plain.streaming_content)
    assert plain["Vary"] == packed["Vary"] == "Accept-Encoding"


def test_only_this_versions_address_may_be_kept(client, db):
    assert "immutable" in client.get(static(STYLES))["Cache-Control"]
    for other in (f"/static/{STYLES}", f"/static/{'0' * 12}/{STYLES}"):
        assert client.get(other)["Cache-Control"] == "max-age=60, public"


def test_the_sign_in_page_is_small_and_a_second_visit_fetches_only_the_page(committed_cast, twin, new_browser):
    page = new_browser(twin.start("serve", "--workers", "1"))

    def visit():
        page.goto("/accounts/login/", wait_until="networkidle")
        entries = "[...performance.getEntriesByType('navigation'), ...performance.getEntriesByType('resource')]"
        return dict(page.evaluate(f"{entries}.filter(each => each.transferSize).map(e => [e.name, e.transferSize])"))

    first = visit()
    assert len(first) > 5
    assert sum(first.values()) < 200_000
    page.goto("/healthz")
    assert [re.sub(r".*:\d+", "", url) for url in visit()] == ["/accounts/login/"]
