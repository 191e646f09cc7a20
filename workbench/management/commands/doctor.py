from django.core.management import CommandError

from tenancy.commandline.base import HubCommand, Json
from workbench.operations.diagnosis import diagnose


class Command(HubCommand):
    help = "Check the settings, database, mail and keys. Exits non-zero on an error, not on a warning."
    migrates = False

    def handle(self, json: Json = False) -> None:
        findings = diagnose(reach_mail_server=True)
        with_links = [{**one, "message": f"{one['message']} {one['link'] or ''}".strip()} for one in findings]
        self.print_rows(findings if json else with_links, ["level", "check", "message"], json)
        if failed := [finding["check"] for finding in findings if finding["level"] == "error"]:
            raise CommandError(f"Needs fixing: {', '.join(failed)}.")
