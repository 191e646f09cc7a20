"""Who may use each route.

Each module in `tables/` classifies one feature's routes in `API` and `PAGES`. Its `furnish(cast)` makes the objects
that those routes name and returns their URL parameters, and its `plant(cast, marker)` hides a marker in Globex for
the crawler not to find. A route that no table classifies fails the tests.
"""

import importlib
import json
import pkgutil
import re
from dataclasses import dataclass, field

from tests.permissions import tables

# Relative to Acme. The operator and the partner are not members of it.
OPERATORS = frozenset({"operator", "partner"})
OWNERS = OPERATORS | {"owner"}
ADMINS = OWNERS | {"admin"}
MEMBERS = ADMINS | {"member", "agent"}
OUTSIDERS = frozenset({"suspended", "removed", "neighbour", "stranger"})
PEOPLE = (MEMBERS | OUTSIDERS) - {"partner", "agent"}
SIGNED_IN = MEMBERS | OUTSIDERS
EVERYONE = SIGNED_IN | {"anonymous", "tenant token"}


@dataclass(frozen=True)
class Route:
    """The rest get 401 if anonymous, 404 if the route is Acme's and they are outside it, and otherwise 403."""

    allowed: frozenset = frozenset()
    # For a body, and for URL parameters that differ from the shared ones, "<name>" stands for a furnished value.
    body: object = None
    params: dict = field(default_factory=dict)
    query: str = ""
    # Exact statuses for particular actors.
    statuses: dict = field(default_factory=dict)


def fill(text, values):
    return re.sub(r"<(?:\w+:)?(\w+)>", lambda match: str(values[match[1]]), text)


def path_of(pattern, route, values):
    values = values | {name: fill(value, values) for name, value in route.params.items()}
    return fill(pattern, values) + (f"?{fill(route.query, values)}" if route.query else "")


def body_of(route, values):
    return None if route.body is None else fill(json.dumps(route.body), values).encode()


def all_tables(leaving_out=None):
    names = [found.name for found in pkgutil.iter_modules(tables.__path__) if found.name != leaving_out]
    return [importlib.import_module(f"{tables.__name__}.{name}") for name in names]
