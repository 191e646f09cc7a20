from typing import Any

from django.core.management import BaseCommand, CommandError


class Command(BaseCommand):
    help = "Not used: a hub has operators, not superusers."

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError("A hub has operators, not superusers. Run `setup --email you@example.com`.")
