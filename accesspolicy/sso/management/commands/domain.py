from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from accesspolicy.sso.domains import claims, joining
from accesspolicy.sso.presenters import domain_data, join_request_data
from tenancy.authz.access import Access
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.errors import Invalid
from tenancy.text.addresses import clean_address

Name = Annotated[str, Argument(help="Such as example.com.")]
Address = Annotated[str, Argument(help="The address of the person who asked.")]


def _id_of(access: Access, name: str) -> str:
    domains = claims.domains_of(access)
    domain = domains.filter(id=name).first() or domains.filter(name=claims.clean_domain(name)).first()
    if domain is None:
        raise Invalid("not_found", f"This bench has no domain {name}. `domain list` lists them.")
    return str(domain.id)


class Command(HubCommand):
    help = "Claim and verify a bench's domains, and answer requests to join."

    @command("list")
    def list_domains(self, bench: Bench, json: Json = False) -> None:
        """List a bench's domains."""
        domains = claims.domains_of(self.enter(bench)).order_by("name")
        self.print_rows(map(domain_data, domains), ["domain", "verified", "lapsed", "joining", "record"], json)

    @command()
    def add(self, bench: Bench, name: Name, json: Json = False) -> None:
        """Claim a domain, and print the TXT record that proves it."""
        self.print_one(domain_data(claims.add_domain(self.enter(bench), name)), json)

    @command()
    def verify(self, bench: Bench, name: Name, json: Json = False) -> None:
        """Look for its TXT record."""
        access = self.enter(bench)
        self.print_one(domain_data(claims.verify_domain(access, _id_of(access, name))), json)

    @command()
    def update(
        self,
        bench: Bench,
        name: Name,
        joining: Annotated[str | None, Option(help="off, request or automatic.")] = None,
        verified: Annotated[
            bool | None, Option("--verified/--unverified", help="On your word, with no record.")
        ] = None,
        json: Json = False,
    ) -> None:
        """Change how its people join, or mark it verified."""
        access = self.enter(bench)
        domain = claims.update_domain(access, _id_of(access, name), joining=joining, verified=verified)
        self.print_one(domain_data(domain), json)

    @command()
    def remove(self, bench: Bench, name: Name) -> None:
        """Give up a domain."""
        access = self.enter(bench)
        claims.remove_domain(access, _id_of(access, name))
        self.note(f"Removed {name}.")

    @command()
    def requests(self, bench: Bench, json: Json = False) -> None:
        """List who has asked to join."""
        pending = joining.pending_requests(self.enter(bench)).order_by("created_at")
        self.print_rows(map(join_request_data, pending), ["email", "name", "createdAt"], json)

    @command()
    def approve(self, bench: Bench, email: Address, json: Json = False) -> None:
        """Let in someone who asked to join."""
        self._answer(bench, email, json, approve=True)

    @command()
    def decline(self, bench: Bench, email: Address, json: Json = False) -> None:
        """Decline a request to join."""
        self._answer(bench, email, json, approve=False)

    def _answer(self, bench: str, email: str, json: bool, *, approve: bool) -> None:
        access = self.enter(bench)
        request = joining.pending_requests(access).filter(user__email=clean_address(email)).first()
        if request is None:
            raise Invalid("not_found", f"No request of {email} is waiting. `domain requests` lists them.")
        self.print_one(join_request_data(joining.answer_request(access, request.id, approve=approve)), json)
