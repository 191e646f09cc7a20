"""Random histories of the tree, its grants and its catalog, with every answer compared to a plain model."""

from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from django.db import connection
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

ROOT = "workbench"
BUILT_IN = {
    "admin": [(action, "*") for action in ("read", "create", "write", "manage")],
    "member": [("read", "*"), ("write", "workbench:*")],
}

places = st.integers(0, 11)
names = st.sampled_from(["a", "a", "b"])
questions = st.tuples(st.sampled_from(["read", "manage", "approve"]), st.sampled_from(["doc:1", "doc:12", "catalog"]))


@dataclass(frozen=True)
class Row:
    # A provider's URL, or a credential's secret.
    value: str
    provider: str | None
    disabled: bool
    inherit: bool


@dataclass
class Bench:
    id: str
    parent: str | None
    grants: dict = field(default_factory=dict)


def score(pattern):
    return len(pattern.replace("*", "")) + 1000 * ("*" not in pattern)


class Model:
    def __init__(self, root_id):
        self.benches = {ROOT: Bench(root_id, None)}
        self.rows = {}

    def chain(self, slug):
        return [slug, *self.chain(self.benches[slug].parent)] if slug else []

    def allowed(self, slug, role, action, resource):
        if action == "manage" and ":" not in resource and not self.allowed(slug, role, "read", resource):
            # To manage one of the hub's own resources takes reading it.
            return False

        def best(rules):
            return max(
                (
                    (score(on), score(verb), effect == "deny")
                    for effect, verb, on in rules
                    if fnmatchcase(action, verb) and fnmatchcase(resource, on)
                ),
                default=None,
            )

        stored = [rest for subject, *rest in self.benches[slug].grants.values() if subject == role]
        winner = best(stored) or best(("allow", *rule) for rule in BUILT_IN[role])
        return winner is not None and not winner[2]

    def in_force(self, slug, kind, name):
        """The owning bench and the row, or None."""
        for owner in self.chain(slug):
            row = self.rows.get((owner, kind, name))
            if row and (row.inherit or owner == slug):
                return None if row.disabled else (owner, row)
        return None

    def destination(self, owner, credential):
        provider = self.in_force(owner, "providers", credential.provider)
        return provider and provider[1].value

    def destinations(self):
        """Where each stored secret is sent."""
        return {
            row.value: (row.provider, self.destination(owner, row))
            for (owner, kind, _), row in self.rows.items()
            if kind == "credentials"
        }

    def sends_a_secret_to_an_ancestors_provider(self, slug, before):
        now = self.destinations()
        return any(
            kind == "credentials"
            and now[row.value] != before[row.value]
            and (self.in_force(owner, "providers", row.provider) or [slug])[0] != slug
            for (owner, kind, _), row in self.rows.items()
        )


class Tree(RuleBasedStateMachine):
    """The partner shapes the tree. In each bench that it makes, Ben is an admin and Cy a member."""

    def __init__(self, cast, outcomes):
        super().__init__()
        self.cast, self.api, self.outcomes = cast, cast.partner, outcomes
        self.model, self.serial = Model(cast.root.id), 0
        self.savepoint = connection.savepoint()

    def teardown(self):
        connection.savepoint_rollback(self.savepoint)

    def bench(self, place):
        return list(self.model.benches)[place % len(self.model.benches)]

    def fresh(self, prefix):
        self.serial += 1
        return f"{prefix}{self.serial}"

    def expect(self, response, refusal):
        """Whether it went through, which must be as the model says."""
        assert (response.json()["code"] if response.status_code >= 400 else None) == refusal
        self.outcomes.add(refusal)
        return refusal is None

    @initialize()
    def start_with_a_branch_that_holds_a_secret(self):
        for place in range(3):
            self.create(place)
        self.write_provider(1, "a", "one", disabled=False, inherit=True, by_admin=False)
        self.write_credential(2, "a", "a", new_secret=True, disabled=False, inherit=True, by_admin=False)

    @rule(place=places)
    def create(self, place):
        parent, slug = self.bench(place), self.fresh("b")
        made = self.api.post("tenants", {"name": slug, "slug": slug, "parentId": self.model.benches[parent].id}, 201)
        for person, role in [(self.cast.ben, "admin"), (self.cast.cy, "member")]:
            self.api.post(f"tenants/{slug}/members", {"userId": person.id, "role": role}, 201)
        self.model.benches[slug] = Bench(made["id"], parent)

    @rule(place=places)
    def an_outsider_cannot_create(self, place):
        slug = self.bench(place)
        response = self.cast.nia.api.post("tenants", {"name": "Spy", "parentId": self.model.benches[slug].id})
        self.expect(response, "signup_not_allowed" if slug == ROOT else "not_a_member")

    @rule(place=places, target_place=places)
    def move(self, place, target_place):
        slug, parent = self.bench(place), self.bench(target_place)
        refusal = "root_cannot_move" if slug == ROOT else "cycle" if slug in self.model.chain(parent) else None
        body, sent = {"parentId": self.model.benches[parent].id}, self.model.destinations()
        response = self.api.patch(f"tenants/{slug}", body)
        if not refusal:
            self.model.benches[slug].parent = parent
            if self.model.destinations() != sent:
                self.expect(response, "confirmation_required")
                response = self.api.patch(f"tenants/{slug}?confirm=true", body)
        self.expect(response, refusal)

    @rule(place=places)
    def delete(self, place):
        slug = self.bench(place)
        has_children = any(bench.parent == slug for bench in self.model.benches.values())
        refusal = "root_cannot_be_deleted" if slug == ROOT else "has_children" if has_children else None
        if self.expect(self.api.delete(f"tenants/{slug}"), refusal):
            del self.model.benches[slug]
            self.model.rows = {key: row for key, row in self.model.rows.items() if key[0] != slug}

    @rule(
        place=places,
        grants=st.lists(
            st.tuples(
                st.sampled_from(["admin", "member"]),
                st.sampled_from(["allow", "deny"]),
                st.sampled_from(["*", "read", "manage", "app*"]),
                st.sampled_from(["*", "doc:*", "doc:1", "doc:1*", "*:1*", "catalog"]),
            ),
            min_size=1,
            max_size=4,
        ),
    )
    def grant(self, place, grants):
        slug = self.bench(place)
        for grant in grants:
            body = dict(zip(["role", "effect", "action", "resource"], grant, strict=True))
            self.model.benches[slug].grants[self.api.post(f"tenants/{slug}/grants", body, 201)["id"]] = grant
        self.check(place, [(action, on) for action in ("read", "manage", "approve") for on in ("doc:1", "doc:12")])

    @rule(place=places)
    def revoke(self, place):
        slug = self.bench(place)
        if grants := self.model.benches[slug].grants:
            self.api.delete(f"tenants/{slug}/grants/{next(iter(grants))}", 204)
            del grants[next(iter(grants))]

    @rule(place=places, asked=st.lists(questions, min_size=1, max_size=4))
    def check(self, place, asked):
        slug = self.bench(place)
        for person, role in [(self.cast.ben, "admin"), (self.cast.cy, "member")]:
            checks = [{"action": action, "resource": resource, "userId": person.id} for action, resource in asked]
            results = self.api.post(f"tenants/{slug}/check/batch", {"checks": checks}, 200)["results"]
            # Neither of them belongs to the root.
            assert results == [{"allowed": slug != ROOT and self.model.allowed(slug, role, *q)} for q in asked]

    def write(self, slug, kind, name, row, body, by_admin):
        """Creates, changes or, with no row, deletes."""
        model, key, path = self.model, (slug, kind, name), f"tenants/{slug}/{kind}"
        by_admin = by_admin and slug != ROOT
        api = self.cast.ben.api if by_admin else self.api
        old, rows, sent = model.rows.get(key), model.rows, model.destinations()

        def send(query=""):
            if row is None:
                return api.delete(f"{path}/{name}{query}")
            given = body | {"disabled": row.disabled, "inherit": row.inherit}
            return api.patch(f"{path}/{name}{query}", given) if old else api.post(path + query, {"name": name, **given})

        response, refusal = send(), None
        if by_admin and not model.allowed(slug, "admin", "manage", "catalog" if kind == "providers" else kind):
            refusal = "forbidden"
        elif row is None and old is None:
            refusal = "inherited" if model.in_force(*key) else "not_found"
        elif row and row.provider not in (None, old and old.provider):
            refusal = None if model.in_force(slug, "providers", row.provider) else "unknown_provider"
        model.rows = {other: kept for other, kept in (rows | {key: row}).items() if kept}
        if not refusal and by_admin and any(sent.get(secret, to) != to for secret, to in model.destinations().items()):
            refusal = "owner_required"
        if not refusal and kind == "providers" and model.sends_a_secret_to_an_ancestors_provider(slug, sent):
            self.expect(response, "confirmation_required")
            response = send("?confirm=true")
        if not self.expect(response, refusal):
            model.rows = rows

    rarely = st.sampled_from([False, False, False, True])
    mostly = st.sampled_from([True, True, True, False])

    @rule(
        place=places, name=names, host=st.sampled_from(["one", "two"]), disabled=rarely, inherit=mostly, by_admin=mostly
    )
    def write_provider(self, place, name, host, disabled, inherit, by_admin):
        row = Row(f"https://{host}.example.com", None, disabled, inherit)
        self.write(self.bench(place), "providers", name, row, {"baseUrl": row.value}, by_admin)

    @rule(place=places, name=names, provider=names, new_secret=rarely, disabled=rarely, inherit=mostly, by_admin=mostly)
    def write_credential(self, place, name, provider, new_secret, disabled, inherit, by_admin):
        slug = self.bench(place)
        old = self.model.rows.get((slug, "credentials", name))
        row, body = Row(self.fresh("secret"), provider, disabled, inherit), {"provider": provider}
        if old and not new_secret:
            row = replace(row, value=old.value)
        else:
            body["secret"] = row.value
        self.write(slug, "credentials", name, row, body, by_admin)

    @rule(place=places, kind=st.sampled_from(["providers", "credentials"]), name=names, by_admin=mostly)
    def delete_row(self, place, kind, name, by_admin):
        self.write(self.bench(place), kind, name, None, None, by_admin)

    @invariant()
    def every_bench_sees_what_the_model_does(self):
        model = self.model
        state = (dict(model.rows), {slug: bench.parent for slug, bench in model.benches.items()})
        if state == getattr(self, "compared", None):
            return
        self.compared = state
        for slug in model.benches:
            assert [bench["slug"] for bench in self.api.rows(f"tenants/{slug}/ancestors")] == model.chain(slug)[1:]
            providers = {name: found for name in "ab" if (found := model.in_force(slug, "providers", name))}
            listed = self.api.rows(f"tenants/{slug}/providers")
            assert sorted((row["name"], row["baseUrl"], row["origin"]["tenantId"]) for row in listed) == [
                (name, row.value, model.benches[owner].id) for name, (owner, row) in providers.items()
            ]
            for name in {name for _, kind, name in model.rows if kind == "credentials"}:
                self.compare_resolved(slug, name)

    def compare_resolved(self, slug, name):
        found = self.model.in_force(slug, "credentials", name)
        resolved = self.api.post(f"tenants/{slug}/credentials/{name}/resolve", status=200 if found else 404)
        if found:
            owner, row = found
            assert resolved["secret"] == row.value
            assert resolved["origin"] == {"tenantId": self.model.benches[owner].id, "direct": owner == slug}
            assert (resolved["provider"] or {}).get("baseUrl") == self.model.destination(owner, row)


def test_random_histories_agree_with_the_model(cast):
    # Made here, so that their tokens outlive each history's rollback.
    assert all(person.api for person in (cast.ben, cast.nia))
    outcomes = set()
    run_state_machine_as_test(lambda: Tree(cast, outcomes), settings=settings(max_examples=20, stateful_step_count=40))
    assert outcomes >= {None, "cycle", "has_children", "inherited", "owner_required", "unknown_provider"}
