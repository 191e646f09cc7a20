"""What an allowed caller gets. Unless listed here, a page opens with 200, and its forms answer 302."""

from dataclasses import dataclass, field

B = "t/<tenant>/"
ROOM = f"{B}workbenches/<workbench_id>/"

# API routes that find what they would have made, and so answer 200.
THERE_ALREADY = {"POST tenants/<tenant>/workbenches/<workbench_id>/share-members"}

OPEN_WITH_A_REDIRECT = {
    "",
    "favicon.ico",
    "join/<slug>/",
    # Nobody here has signed in recently.
    "account/profile/data/",
    "account/profile/delete/",
    "account/profile/export/",
    "admin/login/",
    "oauth/authorize",
    "oauth/logout",
    "w/<workbench_id>/",
    f"{B}domains/<domain_id>/verify/",
    f"{B}sso/<connection_id>/test/",
    *(f"{B}{kind}/<name>/override/" for kind in ["providers", "credentials", "catalog"]),
}
# A last owner is told at once why the account cannot go.
OPEN_FOR_SOME = {"account/profile/delete/": {"operator", "owner", "neighbour"}}


def opening_status(pattern, actor):
    return 302 if pattern in OPEN_WITH_A_REDIRECT and actor not in OPEN_FOR_SOME.get(pattern, ()) else 200


@dataclass(frozen=True)
class Submission:
    # Beyond what `tests.support.filling` guesses. "<name>" stands for a furnished value.
    typed: dict = field(default_factory=dict)
    status: int = 302
    # Words of the refusal that these actors get for a reason other than their role.
    refused: dict = field(default_factory=dict)


SHOWS_A_RESULT = Submission(status=200)

SUBMISSIONS = {
    "account/tokens/new/": SHOWS_A_RESULT,
    "admin/tokens/new/": SHOWS_A_RESULT,
    "admin/apps/new/": SHOWS_A_RESULT,
    "admin/apps/<app_id>/secret/": SHOWS_A_RESULT,
    "admin/webhooks/new/": Submission({"url": "https://app.example.com/other"}, 200),
    "admin/webhooks/<webhook_id>/secret/": SHOWS_A_RESULT,
    f"{B}webhooks/new/": Submission({"url": "https://acme.example.com/other"}, 200),
    f"{B}webhooks/<webhook_id>/secret/": SHOWS_A_RESULT,
    f"{B}invites/new/": SHOWS_A_RESULT,
    f"{B}scim/tokens/new/": SHOWS_A_RESULT,
    f"{B}tokens/new-agent/": SHOWS_A_RESULT,
    f"{B}explain/": Submission({"member": "cy@example.com"}, 200),
    f"{B}settings/leave/": Submission(refused={"owner": "no owner"}),
    f"{B}settings/move/": Submission(refused={"owner": "Choose a bench"}),
    f"{B}members/add/": Submission(
        {"email": "nia@example.com"}, refused=dict.fromkeys(["owner", "admin"], "members of the parent")
    ),
    f"{B}members/<principal_id>/token/": Submission(
        refused=dict.fromkeys(["operator", "owner", "admin"], "is a person")
    ),
    f"{B}domains/": Submission({"domain": "example.org"}),
    f"{B}groups/<group_id>/": Submission({"member": "cy@example.com"}),
    f"{B}catalog/new/": Submission({"data": "{}"}),
    f"{B}connections/": Submission({"target_tenant_id": "globex"}),
    f"{ROOM}invites/new/": SHOWS_A_RESULT,
}


def submission_for(pattern):
    return SUBMISSIONS.get(pattern, Submission())
