from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils import timezone

from tenancy import directory
from tenancy.actions import tokens
from tenancy.branding.phrases import reworded
from tenancy.errors import found
from tenancy.models import Token
from tenancy.sites import Menu, account_site, bench_site, operator_site
from tenancy.sites.fields import TokenForm
from tenancy.sites.lists import Button, ListAdmin, row_link, two_lines
from tenancy.sites.pages import FormPage
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import when

TOKEN_NOTE = "Send it as “Authorization: Bearer <token>”. Keep it safe: it will not be shown again."


class TokenAdmin(ListAdmin):
    route = "tokens/"
    list_display = ["token", "created", "last_used", "expires", "revoke"]

    def buttons(self, request: SiteRequest) -> list[Button]:
        return [Button("New token", "new/", primary=True)]

    def token(self, token: Token) -> str:
        notes = {"made by a partner": token.issuer_id, "paused by a suspension": token.paused}
        return two_lines(token.name, " · ".join([token.hint, *(note for note, applies in notes.items() if applies)]))

    def created(self, token: Token) -> str:
        return when(token.created_at)

    def last_used(self, token: Token) -> str:
        if token.last_used_at is None:
            return "Not yet"
        return (
            "In the last hour" if timezone.now() - token.last_used_at < timedelta(hours=1) else when(token.last_used_at)
        )

    def expires(self, token: Token) -> str:
        return when(token.expires_at)

    @admin.display(description="Actions")
    def revoke(self, token: Token) -> str:
        return row_link("Revoke", f"{token.id}/revoke/")


class NewTokenPage(FormPage):
    route = "tokens/new/"
    name = "new_token"
    title = "New token"
    form_class = TokenForm
    submit = "Create token"

    def show(self, new: tokens.NewToken) -> HttpResponse:
        return self.reveal(
            title=f"Token “{new.token.name}” is ready", label="Token", secret=new.secret, note=TOKEN_NOTE
        )


class RevokeTokenPage(FormPage):
    route = "tokens/<token_id>/revoke/"
    name = "revoke_token"
    intro = "Whatever uses this token is locked out from its next request. This cannot be undone."
    submit = "Revoke token"
    dangerous = True

    def prepare(self) -> None:
        self.token = found(self.tokens().filter(id=self.kwargs["token_id"]).first())
        self.title = f"Revoke “{self.token.name}”?"

    def tokens(self) -> QuerySet[Token]:
        raise NotImplementedError

    def revoke(self) -> None:
        raise NotImplementedError

    def perform(self) -> HttpResponse:
        self.revoke()
        return self.done(f"Revoked “{self.token.name}”.")


@admin.register(Token, site=account_site)
class OwnTokenAdmin(TokenAdmin):
    menu = Menu("Personal tokens", "key", 60, section="Your account")
    title = "Personal tokens"
    intro = "A personal token lets a script act as you, in every bench that you belong to."
    empty = "You have no tokens. Make one to call the API from a script."

    def rows(self, request: SiteRequest) -> QuerySet[Token]:
        return tokens.own_tokens(request.actor)


@account_site.page
class NewOwnToken(NewTokenPage):
    def perform(self, **data: Any) -> HttpResponse:
        return self.show(tokens.create_user_token(self.actor, self.actor.person(), **data))


@account_site.page
class RevokeOwnToken(RevokeTokenPage):
    def tokens(self) -> QuerySet[Token]:
        return tokens.own_tokens(self.actor)

    def revoke(self) -> None:
        tokens.revoke_own_token(self.actor, self.token.id)


@admin.register(Token, site=operator_site)
class PartnerTokenAdmin(TokenAdmin):
    menu = Menu("Partner tokens", "key", 40, section="Integrations")
    title = "Partner tokens"
    intro = "A partner token gives your own backend an operator's powers through the API."
    empty = "No backend is connected yet. Make a token for yours."

    def rows(self, request: SiteRequest) -> QuerySet[Token]:
        return tokens.partner_tokens(request.actor)


@operator_site.page
class NewPartnerToken(NewTokenPage):
    def perform(self, **data: Any) -> HttpResponse:
        return self.show(tokens.create_partner_token(self.actor, **data))


@admin.register(Token, site=bench_site)
class BenchTokenAdmin(TokenAdmin):
    menu = Menu("Tokens", "key", 140, section="Settings")
    title = "Tokens"
    intro = "An agent is a member that is not a person, such as a build job. Its tokens work in this bench only."
    empty = "No program has access to this bench. Add an agent to give one a token."
    resource = "tokens"

    def get_list_display(self, request: SiteRequest) -> list[str]:
        return [
            "token",
            "acts_as",
            "created",
            "last_used",
            "expires",
            *["revoke"] * request.access.may("manage", "tokens"),
        ]

    def rows(self, request: SiteRequest) -> QuerySet[Token]:
        return tokens.bench_tokens(request.access)

    def buttons(self, request: SiteRequest) -> list[Button]:
        buttons = [Button("Personal tokens", "/account/tokens/")]
        if request.access.can_change("tokens"):
            buttons.append(Button("New agent", bench_site.url("new_agent"), primary=True))
        return buttons

    def acts_as(self, token: Token) -> str:
        return (
            two_lines(str(token.agent), token.agent.role.title()) if token.agent else reworded("This bench, read-only")
        )


@bench_site.page
class NewAgentToken(NewTokenPage):
    route = "members/<principal_id>/token/"
    changes = "tokens"
    closes_on_expiry = True

    def prepare(self) -> None:
        self.agent = directory.member(self.access, self.kwargs["principal_id"])
        self.title = f"New token for {self.agent}"

    def perform(self, **data: Any) -> HttpResponse:
        return self.show(tokens.create_agent_token(self.access, self.agent, **data))


@bench_site.page
class RevokeBenchToken(RevokeTokenPage):
    changes = "tokens"

    def tokens(self) -> QuerySet[Token]:
        return tokens.bench_tokens(self.access)

    def revoke(self) -> None:
        tokens.revoke_bench_token(self.access, self.token.id)
