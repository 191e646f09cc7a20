import pytest

from tests.support.receivers import MailServer, Receiver
from workbench.operations.worker import Worker


@pytest.fixture
def new_receiver(configure):
    configure(webhook_private_hosts=("127.0.0.1/32",))
    started = []

    def start(**options):
        started.append(Receiver(**options))
        return started[-1]

    yield start
    for receiver in started:
        receiver.close()


@pytest.fixture
def receiver(new_receiver):
    return new_receiver()


@pytest.fixture
def mail_server(settings, configure):
    """Mail goes through the outbox to a server that is not started yet."""
    server = MailServer()
    outbox = "tenancy.outbox.senders.mail.OutboxBackend"
    if hasattr(settings, "MAILERS"):
        settings.MAILERS = {"default": {"BACKEND": outbox}}
    else:
        settings.EMAIL_BACKEND = outbox
    options = {"host": "127.0.0.1", "port": server.port, "timeout": 10}
    configure(
        mail={"BACKEND": "tenancy.outbox.senders.mail_backends.SmtpBackend", "OPTIONS": options}, mail_to_terminal=False
    )
    yield server
    server.close()


@pytest.fixture
def start_worker(transactional_db):
    started = []

    def start(jobs=()):
        started.append(Worker(jobs))
        started[-1].start()
        return started[-1]

    yield start
    for worker in started:
        worker.stop()
