from typing import Annotated

from django.core.management import CommandError
from typer import Option

from tenancy.actions.key_rotation import check_secrets, rotate_keys
from tenancy.commandline.base import HubCommand, Json


class Command(HubCommand):
    help = "Re-encrypt every stored secret under CREDENTIAL_ENCRYPTION_KEY, while the hub runs."

    def handle(
        self,
        check: Annotated[bool, Option("--check", help="Change nothing, and fail if an old key is needed.")] = False,
        json: Json = False,
    ) -> None:
        report = check_secrets() if check else rotate_keys()
        counts = {"outdated" if check else "reencrypted": report.outdated, "unreadable": report.unreadable.total()}
        self.print_one({"current": report.current, **counts}, json)
        if report.problem:
            raise CommandError(report.problem)
        if check and report.outdated:
            raise CommandError("Some secrets are not under the present key yet. Run `rotate-keys`.")
        self.note("No old key is needed." if check else "Run `rotate-keys --check` before you remove an old key.")
