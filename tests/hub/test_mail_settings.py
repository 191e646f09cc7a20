"""EMAIL_URL and DEFAULT_FROM_EMAIL, against real SMTP servers on loopback."""

import smtplib
import ssl

import pytest
from django.core.mail import EmailMessage

from tenancy.outbox.senders.mail_backends import mail_server
from tests.support.receivers import MailServer, self_signed
from workbench.conf.config import load_config
from workbench.conf.environment import BadSetting, Environment

pytestmark = pytest.mark.filterwarnings("ignore:.*login_data", "ignore:Requiring AUTH")


@pytest.fixture
def backend(tmp_path, settings):
    def load(url, **more):
        given = {"WORKBENCH_DATA_DIR": str(tmp_path), "WORKBENCH_BASE_URL": "https://hub.example.com", "EMAIL_URL": url}
        settings.HUB = load_config(Environment(given | more))
        return mail_server()

    return load


@pytest.fixture
def tls(tmp_path):
    return self_signed(tmp_path / "mail.pem")


@pytest.fixture
def trusted(tls, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "mail.pem"))
    return tls


@pytest.fixture
def serve(request):
    def start(**options):
        server = MailServer(**options)
        server.start()
        request.addfinalizer(server.close)
        return server

    return start


def send(backend, sender="hub@example.com"):
    backend.send_messages([EmailMessage("Hello", "Text", sender, ["a@example.com"])])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("url", "port", "encryption"),
    [
        ("smtp://mail.example.com", 25, "if offered"),
        ("smtp://hub:pw@mail.example.com", 25, "starttls"),
        ("smtp://hub:pw@mail.example.com:587", 587, "starttls"),
        ("smtp://hub:pw@10.0.0.5:2525", 2525, "starttls"),
        ("smtp://hub:pw@localhost:1025", 1025, "if offered"),
        ("smtp://hub:pw@mail.example.com:465", 465, "tls"),
        ("smtp+tls://mail.example.com", 587, "starttls"),
        ("smtp+tls://mail.example.com:2525", 2525, "starttls"),
        ("smtp+ssl://mail.example.com", 465, "tls"),
        ("SMTPS://mail.example.com", 465, "tls"),
        ("smtps://mail.example.com:2465", 2465, "tls"),
        ("smtps://mail.example.com:587", 587, "starttls"),
    ],
)
def test_the_url_chooses_port_and_encryption(backend, url, port, encryption):
    server = backend(url)
    chosen = "tls" if server.use_ssl else "starttls" if server.use_tls else "if offered"
    assert (server.port, chosen, server.timeout) == (port, encryption, 10)


@pytest.mark.parametrize("scheme", ["smtp", "smtp+tls"])
def test_starttls_comes_before_the_password(backend, serve, trusted, scheme):
    server = serve(tls_context=trusted, require_starttls=True)
    send(backend(f"{scheme}://hub%40corp:p%2Fw@127.0.0.1:{server.port}"))
    assert (server.logins, server.encrypted) == ([("hub@corp", "p/w")], [True])


@pytest.mark.parametrize("scheme", ["smtps", "smtp+ssl"])
def test_tls_from_the_start(backend, serve, trusted, scheme):
    server = serve(ssl_context=trusted, auth_require_tls=False)
    send(backend(f"{scheme}://hub:pw@127.0.0.1:{server.port}"))
    assert (server.logins, server.encrypted) == ([("hub", "pw")], [True])


@pytest.mark.parametrize(("scheme", "option"), [("smtp+tls", "tls_context"), ("smtps", "ssl_context")])
def test_an_untrusted_certificate_gets_no_password(backend, serve, tls, scheme, option):
    server = serve(**{option: tls}, auth_require_tls=False)
    with pytest.raises((ssl.SSLCertVerificationError, smtplib.SMTPServerDisconnected)):
        send(backend(f"{scheme}://hub:pw@127.0.0.1:{server.port}"))
    assert server.logins == []


def test_a_remote_server_without_starttls_gets_no_password(backend, serve):
    server = serve(auth_require_tls=False)
    remote = backend(f"smtp://hub:pw@mail.example.com:{server.port}")
    remote.host = "127.0.0.1"
    with pytest.raises(smtplib.SMTPNotSupportedError):
        send(remote)
    assert server.logins == []


def test_loopback_may_have_the_password_in_the_clear(backend, serve):
    server = serve(auth_require_tls=False)
    send(backend(f"smtp://hub:pw@127.0.0.1:{server.port}"))
    assert (server.logins, server.encrypted) == ([("hub", "pw")], [False])


def test_a_relay_with_its_own_certificate_is_spoken_to_encrypted(backend, serve, tls):
    server = serve(tls_context=tls)
    send(backend(server.url))
    assert server.encrypted == [True]


@pytest.mark.parametrize("without", ["PLAIN", "LOGIN"])
def test_a_password_need_not_be_ascii(backend, serve, without):
    server = serve(auth_require_tls=False, auth_exclude_mechanism=[without])
    send(backend(f"smtp://zoë:pä#ß[1]@127.0.0.1:{server.port}"))
    assert server.logins == [("zoë", "pä#ß[1]")]


@pytest.mark.parametrize("url", ["smtp://mail.example.com?tls=1", "smtp://hub:pw@mail.example.com/?ssl=true"])
def test_an_option_is_refused(backend, url):
    with pytest.raises(BadSetting, match="EMAIL_URL: unknown option"):
        backend(url)


@pytest.mark.parametrize(
    ("given", "name", "address"),
    [
        ("Acme, Inc. <hub@example.com>", "Acme, Inc.", "hub@example.com"),
        ('"Acme, Inc." <hub@example.com>', "Acme, Inc.", "hub@example.com"),
        ("Müller & Söhne, GmbH<hub@müller.example>", "Müller & Söhne, GmbH", "hub@xn--mller-kva.example"),
        ('Acme: the "Hub" (EU) < hub@example.com >', 'Acme: the "Hub" (EU)', "hub@example.com"),
        ("hub@example.com", "", "hub@example.com"),
    ],
)
def test_the_sender_arrives_as_it_was_typed(backend, serve, settings, given, name, address):
    server = serve()
    send(backend(server.url, DEFAULT_FROM_EMAIL=given), settings.HUB.from_email)
    [sender] = server.messages[0]["From"].addresses
    assert (sender.display_name, sender.addr_spec) == (name, address)


@pytest.mark.parametrize("given", ["Acme", "Acme hub@example.com", "a@example.com, b@example.com", "A <hub@", "A <>"])
def test_a_sender_that_is_no_address_stops_start_up(backend, given):
    with pytest.raises(BadSetting, match="DEFAULT_FROM_EMAIL"):
        backend("smtp://127.0.0.1", DEFAULT_FROM_EMAIL=given)
