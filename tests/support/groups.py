"""Makes groups and fills them, as the command line."""

from tenancy.actions.grants import create_grant
from tenancy.actions.group_members import add_to_group
from tenancy.actions.groups import create_group
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.gate import enter


def make_group(bench, name, *rules, inherit=False, members=()):
    """Each rule is written as "allow read invoice:*"."""
    access = enter(COMMAND_LINE, bench.id)
    group = create_group(access, name=name, inherit=inherit)
    for effect, action, resource in map(str.split, rules):
        create_grant(access, group_id=group.id, effect=effect, action=action, resource=resource)
    for person in members:
        put_in(group, person.membership(bench))
    return group


def put_in(group, member):
    add_to_group(enter(COMMAND_LINE, member.tenant_id), group.id, member.id)


def group_names(member):
    return sorted(member.group_memberships.values_list("group__name", flat=True))
