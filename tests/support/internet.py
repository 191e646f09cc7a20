"""A stand-in for the internet, all on loopback: a name server, and one public address that leads to this machine."""

import contextlib
import ipaddress
import socket

from dnslib import QTYPE, RCODE, RR, A, DNSRecord
from dnslib.server import BaseResolver, DNSLogger, DNSServer

from tests.support.identity_providers import _serving

# Nothing is ever sent to it.
PUBLIC = "8.8.4.4"


class Internet(BaseResolver):
    """`names` gives a name's addresses for each look-up in turn, and the last for all further ones."""

    def __init__(self):
        self.names, self.asked, self.dialled = {}, [], []

    def resolve(self, request, handler):
        reply, name = request.reply(), str(request.q.qname).rstrip(".")
        self.asked.append(name)
        turns = self.names.get(name)
        if not turns:
            reply.header.rcode = RCODE.NXDOMAIN
            return reply
        for address in (turns.pop(0) if len(turns) > 1 else turns[0]).split():
            reply.add_answer(RR(name, QTYPE.A, rdata=A(address)))
        return reply

    def getaddrinfo(self, host, port, *args, **options):
        with contextlib.suppress(ValueError):
            return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (str(ipaddress.ip_address(host)), port))]
        answer = DNSRecord.parse(DNSRecord.question(host).send(*self.address, timeout=10))
        if not answer.rr:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (str(record.rdata), port)) for record in answer.rr]

    def create_connection(self, target, timeout=None, *args, **options):
        address = self.getaddrinfo(*target)[0][4][0]
        self.dialled.append(address)
        if address not in (PUBLIC, "127.0.0.1"):
            raise ConnectionRefusedError
        connection = socket.socket()
        connection.settimeout(timeout)
        connection.connect(("127.0.0.1", target[1]))
        return connection


@contextlib.contextmanager
def stand_in_internet(monkeypatch):
    internet = Internet()
    server = DNSServer(internet, "127.0.0.1", 0, logger=DNSLogger(logf=lambda line: None)).server
    internet.address = server.server_address
    monkeypatch.setattr(socket, "getaddrinfo", internet.getaddrinfo)
    monkeypatch.setattr(socket, "create_connection", internet.create_connection)
    with _serving(server):
        yield internet
