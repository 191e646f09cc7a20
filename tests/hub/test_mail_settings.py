import pytest

from tenancy.outbox.senders.mail_backends import mail_server
from workbench.conf.config import load_config
from workbench.conf.environment import Environment


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("smtp://mail.example.com", (25, False, False, "", "")),
        ("smtp+tls://hub:p%40ss@mail.example.com", (587, True, False, "hub", "p@ss")),
        ("smtp+ssl://mail.example.com", (465, False, True, "", "")),
        ("smtp+tls://mail.example.com:2525", (2525, True, False, "", "")),
    ],
)
def test_the_url_reaches_the_backend_on_any_django(tmp_path, settings, url, expected):
    given = {"WORKBENCH_DATA_DIR": str(tmp_path), "WORKBENCH_BASE_URL": "https://hub.example.com", "EMAIL_URL": url}
    settings.HUB = load_config(Environment(given))
    server = mail_server()
    assert (server.host, server.timeout) == ("mail.example.com", 10)
    assert (server.port, server.use_tls, server.use_ssl, server.username or "", server.password or "") == expected
