"""A webhook receiver and a mail server, on loopback."""

import contextlib
import email
import email.policy
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from standardwebhooks import Webhook

from tests.support.environment import free_port
from tests.support.server import eventually


def self_signed(pem):
    """Writes a key and a certificate for 127.0.0.1, and returns a server's context with them."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", pem, "-out", pem]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    return tls


class Received(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def id(self):
        return self.headers["webhook-id"]

    def verified(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class Receiver(ThreadingHTTPServer):
    """Answers with `status`, `headers` and `body`. While `answering` is clear it holds each request open."""

    request_queue_size = 128

    def __init__(self, tls=None, keep_alive=False):
        super().__init__(("127.0.0.1", 0), _KeepingHandler if keep_alive else _Handler)
        self.connections = []
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/hook"
        self.requests, self.status, self.headers, self.body = [], 200, {}, b""
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def wait_for(self, count):
        eventually(lambda: len(self.requests) >= count)
        return self.requests

    def close(self):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections.append(self.connection)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(Received(self.path, dict(self.headers), body))
        self.server.answering.wait()
        with contextlib.suppress(OSError):
            self.send_response(self.server.status)
            for name, value in self.server.headers.items():
                self.send_header(name, value)
            self.send_header("Content-Length", len(self.server.body))
            self.end_headers()
            self.wfile.write(self.server.body)

    def log_message(self, *arguments):
        pass


class _KeepingHandler(_Handler):
    protocol_version = "HTTP/1.1"


class MailServer:
    """Down until started. It answers each recipient with `reply`. `options` are those of aiosmtpd's `Controller`."""

    def __init__(self, **options):
        self.options, self.logins, self.encrypted = options, [], []
        self.port, self.messages, self.reply, self.controller = free_port(), [], "250 OK", None
        self.url = f"smtp://127.0.0.1:{self.port}"

    def start(self):
        self.controller = Controller(
            self, hostname="127.0.0.1", port=self.port, authenticator=self.log_in, **self.options
        )
        self.controller.start()

    def close(self):
        if self.controller:
            self.controller.stop()

    def log_in(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=given.password != b"wrong", handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.reply

    async def handle_DATA(self, server, session, envelope):
        self.encrypted.append(server.transport.get_extra_info("ssl_object") is not None)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"
