"""Forms as a browser reads and posts them."""

from urllib.parse import urljoin

from bs4 import BeautifulSoup


def soup(response):
    return BeautifulSoup(response.text, "html.parser")


class Form:
    """One rendering of a form. `values` maps each name to the list that a browser would send for it."""

    def __init__(self, client, page_path, element):
        self.client, self.element = client, element
        self.path = urljoin(page_path, element.get("action", ""))
        self.controls = [
            control
            for control in element.select("input[name], textarea[name], select[name]")
            if not control.attrs.keys() & {"disabled", "form"} and not control.find_parent("fieldset", disabled=True)
        ]
        self.values = {}
        for control in self.controls:
            self.values.setdefault(control["name"], []).extend(_sent_by(control))
        self.button = element.select_one("button:not([type=button])")
        if self.button and self.button.get("name"):
            self.values[self.button["name"]] = [self.button.get("value", "")]

    def submit(self, typed=None, client=None, **options):
        return (client or self.client).post(self.path, self.values | (typed or {}), **options)


def _sent_by(control):
    if control.name == "textarea":
        return [control.text.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")]
    if control.name == "select":
        chosen = control.select("option[selected]") or control.select("option")[: not control.has_attr("multiple")]
        return [option["value"] for option in chosen]
    if control.get("type") in ("checkbox", "radio"):
        return [control.get("value", "on")] if control.has_attr("checked") else []
    return [] if control.get("type") == "file" else [control.get("value", "")]


def forms_in(client, response):
    """Those that a person can post, the sidebar's aside."""
    if response.streaming or not response["Content-Type"].startswith("text/html") or b"<form" not in response.content:
        return []
    query = response.request.get("QUERY_STRING")
    path = response.request["PATH_INFO"] + (f"?{query}" if query else "")
    forms = [Form(client, path, element) for element in soup(response).select("main form[method=post]")]
    return [form for form in forms if form.button]


def form_in(client, response):
    return forms_in(client, response)[0]


def open_form(client, path):
    return form_in(client, client.get(path, follow=True))


def alerts(response):
    """What the page says went wrong."""
    return [" ".join(note.text.split()) for note in soup(response).select("main .wb-red.wb-note, main .wb-error")]
