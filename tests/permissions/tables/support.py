from tests.permissions import OPERATORS, PEOPLE, Route
from tests.support.cast import Person
from tests.support.mfa import give_factor


def furnish(cast):
    una = Person.create("una")
    give_factor(una)
    return {"user_id": una.id, "principal_id": una.join(cast.acme).id}


def plant(cast, marker):
    """Nothing here belongs to a bench."""


U = "users/<user_id>"
API = {
    f"GET {U}": Route(OPERATORS),
    f"PATCH {U}": Route(OPERATORS, {"disabled": True}),
    f"DELETE {U}": Route(OPERATORS),
    f"GET {U}/export": Route(OPERATORS),
    **{f"POST {U}/{action}": Route(OPERATORS) for action in ["password-reset", "mfa-reset", "sign-out", "erase"]},
    "POST tenants/<tenant>/view-as": Route({"operator"}, {"principalId": "<principal_id>", "reason": "Ticket 7"}),
    "DELETE me/view-as": Route({"operator"}),
    # Nobody here has signed in recently.
    "GET me/export": Route(),
}

_OF_AN_ACCOUNT = ["edit", "password-reset", "mfa-reset", "sign-out", "disable", "enable", "export", "delete", "erase"]
PAGES = {
    **{f"admin/accounts/<user_id>/{page}/": Route(OPERATORS) for page in [*_OF_AN_ACCOUNT, "view-as/<principal_id>"]},
    "admin/deleted-accounts/": Route(OPERATORS),
    "admin/view-as/end/": Route(OPERATORS),
    "account/profile/data/": Route(PEOPLE),
    "account/profile/export/": Route(PEOPLE),
}
