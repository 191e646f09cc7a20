"""Writes one batch of an import, through the actions that invite and admit people."""

from collections.abc import Sequence

from django.core.mail import send_mass_mail
from django.template.loader import get_template

from accesspolicy.joining.admission import admit_all
from accesspolicy.joining.inviting import draft_invite, save_invites
from accesspolicy.roster.planning import Options, RowResult, require_may_import, settle
from tenancy.actions.accounts import create_accounts
from tenancy.actions.group_members import Place, change_places, require_may_offer
from tenancy.authz.access import Access
from tenancy.models import User
from tenancy.outbox.mail import mail_of
from tenancy.text.links import absolute, hub_path


def write_batch(access: Access, batch: Sequence[RowResult], options: Options) -> None:
    """Call with the bench locked. Each row is judged again, so two imports at once invite nobody twice."""
    require_may_import(access, options)
    settle(access, batch, options)
    if rows := [row for row in batch if row.is_new]:
        (_add if options.accounts else _invite)(access, rows, send=options.send)


def _invite(access: Access, rows: Sequence[RowResult], *, send: bool) -> None:
    drafts = [
        draft_invite(access, role=row.role, email=row.email, name=row.name, group_ids=list(row.groups)) for row in rows
    ]
    save_invites(access, drafts, send=send)
    for row, draft in zip(rows, drafts, strict=True):
        row.url = draft.url


def _add(access: Access, rows: Sequence[RowResult], *, send: bool) -> None:
    users = {user.email: user for user in User.objects.known().filter(email__in=[row.email for row in rows])}
    missing = {row.email: row.name for row in rows if row.email not in users}
    users |= {user.email: user for user in create_accounts(access.actor, missing, joining=True)}
    members = admit_all(access, {users[row.email]: row.role for row in rows}, access.tenant_id, via="import")
    if places := [Place(id_, member.id) for row, member in zip(rows, members, strict=True) for id_ in row.groups]:
        require_may_offer(access, (row.groups for row in rows))
        change_places(access, add=places, via="import")
    if send:
        template, subject = (
            get_template("roster/added_mail.txt"),
            f"You were added to {access.tenant_name} on Workbench",
        )
        shared = {
            "access": access,
            "url": absolute(access.tenant.get_absolute_url()),
            "password_url": absolute(hub_path("account_reset_password")),
        }
        with mail_of(access.tenant_id):
            send_mass_mail(
                [
                    (
                        subject,
                        template.render({**shared, "row": row, "is_new": row.email in missing}),
                        None,
                        [row.email],
                    )
                    for row in rows
                ]
            )
