import io

import pytest
from bs4 import BeautifulSoup
from django.core.management import CommandError


def cells(browser, path):
    return [cell.text for cell in BeautifulSoup(browser.get(path).content, "html.parser").select("td")]


def test_override_disable_and_restore_in_the_admin(family):
    browser, name, quoted = family.ben.browser, "new 100%?", "new%20100%25%3F"
    browser.post("/t/acme/catalog/new/", {"name": name, "data": '{"size": 1}', "inherit": "on"})
    assert cells(browser, "/t/team/catalog/") == [name, "", '{"size":1}', "Inherited from Acme", "Override here"]
    page = f"/t/team/catalog/{quoted}"
    assert f'href="{page}/override/"' in browser.get("/t/team/catalog/").content.decode()
    assert b"comes from Acme" in browser.post(f"{page}/show/", {"data": "{}"}).content
    assert b"The data is not valid JSON" in browser.post(f"{page}/override/", {"data": "{size}"}).content
    browser.post(f"{page}/override/", {"data": '{"size": 2}'})
    assert cells(browser, "/t/team/catalog/")[2:4] == ['{"size":2}', "Override This bench only"]
    browser.post(f"{page}/delete/")
    browser.post(f"{page}/disable/")
    assert cells(browser, "/t/team/catalog/")[3] == "Hidden here"
    assert cells(browser, "/t/squad/catalog/") == []
    browser.post(f"{page}/delete/")
    assert cells(browser, "/t/squad/catalog/")[3] == "Inherited from Acme"


def test_editing_a_credential_keeps_its_secret(cast):
    form = {"name": "key", "secret": "line one\r\nline two\r\n", "expires_at": "2999-01-01T00:00", "inherit": "on"}
    cast.ben.browser.post("/t/acme/credentials/new/", form)
    cast.ben.browser.post("/t/acme/credentials/key/show/", form | {"secret": "", "expires_at": ""})
    assert cast.ben.api.get("tenants/acme/credentials/key", 200)["expiresAt"] is None
    assert cast.partner.post("tenants/acme/credentials/key/resolve", status=200)["secret"] == "line one\nline two"


def test_the_commands(family, command, monkeypatch):
    def set_secret(raw):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(raw)))
        command("credential", "set", "acme", "key", "--provider", "llm")
        return family.partner.post("tenants/squad/credentials/key/resolve", status=200)["secret"]

    command("provider", "set", "acme", "llm", "--base-url", "http://models:11434", "--config", '{"a": 1}')
    assert set_secret(b"sk-1\n") == set_secret(b"\xef\xbb\xbfsk-1\r\n") == "sk-1"
    with pytest.raises(CommandError, match="not UTF-8"):
        set_secret("sk-2".encode("utf-16"))
    assert not command("credential", "set", "acme", "key", "--keep-secret", "--no-inherit", "--json")["inherit"]
    assert command("provider", "list", "squad").split()[-5:] == ["llm", "http://models:11434", "acme", "yes", "no"]
    command("catalog", "set", "acme", "small", "--data", "{}", "--provider", "llm")
    command("catalog", "disable", "team", "small")
    assert command("catalog", "list", "squad", "--json") == []
    command("catalog", "delete", "team", "small")
    assert command("catalog", "show", "squad", "small", "--json")["provider"] == "llm"
