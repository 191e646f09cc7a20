"""Mail for a hub that has no mail server."""

from django.core.mail import EmailMessage
from django.core.mail.backends.console import EmailBackend


class TerminalBackend(EmailBackend):
    """Prints the text as written. Django's console backend prints MIME, which can break a link across lines."""

    def write_message(self, message: EmailMessage) -> None:
        rule = "-" * 72
        self.stream.write(
            f"\n{rule}\nTo: {', '.join(message.to)}\nSubject: {message.subject}\n\n{message.body}\n{rule}\n"
        )
