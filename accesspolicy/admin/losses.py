"""Puts into words what a change to a membership would end or pause."""

from accesspolicy.admin.foresight import Losses
from tenancy.authz.access import Access
from tenancy.models import Membership, TokenKind
from tenancy.sites.consequences import Consequence, counted, some_of

KEEP_TOKENS = "keep_agent_tokens"
_NAMED = 5


def in_words(access: Access, member: Membership, losses: Losses, *, paused: bool = False) -> list[Consequence]:
    own = member.id == access.principal_id
    they, were = ("you", "you were") if own else ("they", "they were")
    verb, until = ("pauses", ", until the suspension ends") if paused else ("revokes", ", for good")
    told = []
    if losses.own_invites:
        told.append(Consequence(f"This {verb} {counted(losses.own_invites, 'open invite')} that {they} made{until}."))
    if losses.grants and not paused:
        told.append(Consequence(f"This deletes {counted(losses.grants, 'grant')}."))
    if losses.scim_tokens:
        ended = f"This revokes {counted(losses.scim_tokens, 'SCIM token')} that {they} made, for good."
        told.append(Consequence(f"{ended} Provisioning stops until another owner gives the provider a new one."))
    tokens = losses.shown_tokens
    if count := tokens.count():
        kinds = " and ".join(kind for kind in (TokenKind.AGENT, TokenKind.PARTNER) if tokens.filter(kind=kind).exists())
        # An admin may remove someone without being allowed to read the list of tokens.
        named = own or access.can_see("tokens")
        names = list(tokens.order_by("name", "id").values_list("name", flat=True)[:_NAMED])
        which = f" ({some_of(names, count)})" if named else ""
        also = f", and {counted(losses.token_invites, 'open invite')} made that way" if losses.token_invites else ""
        text = (
            f"This {verb} {counted(count, f'{kinds} token')} that {were} shown{which}{also}{until}. "
            "Programs that rely on that stop working."
        )
        label = "Keep the tokens working." + ("" if own else " They could still use a copy.")
        told.append(Consequence(text, KEEP_TOKENS, label) if access.is_owner or not own else Consequence(text))
    return told
