"""The Groups column of an import or export: names or ids, separated by semicolons."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from tenancy.actions.group_members import require_may_offer
from tenancy.actions.groups import groups_of
from tenancy.authz.access import Access
from tenancy.errors import Invalid, Refusal
from tenancy.text.downloads import unmark
from tenancy.text.search import fold

_SEPARATOR = re.compile(r"[;\r\n]")
# Other programs' separators, which a group's name may also contain.
_LOOSE_SEPARATOR = re.compile(r"[,|]")


class GroupCells:
    """Reads and writes cells for one bench, with a few statements however many there are."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self._refusals: dict[str, Refusal | None] = {}

    @cached_property
    def names(self) -> dict[str, str]:
        """By id."""
        return dict(groups_of(self.access).values_list("id", "name")) if self.access.can_see("groups") else {}

    @cached_property
    def _ids(self) -> dict[str, list[str]]:
        ids = defaultdict(list)
        for group_id, name in self.names.items():
            ids[fold(name)].append(group_id)
        return {**ids, **{group_id: [group_id] for group_id in self.names}}

    def cell(self, group_ids: Iterable[str]) -> str:
        """A group whose name would not be read back as that group is written by its id."""
        known = sorted((self.names[id_], id_) for id_ in group_ids if id_ in self.names)
        return "; ".join(name if ";" not in name and self._ids[fold(name)] == [id_] else id_ for name, id_ in known)

    def groups_in(self, cell: str) -> dict[str, str]:
        """Names by id. Refuses a group that is unknown, or that the actor may not give."""
        cell = unmark(cell)
        pieces = [piece for part in _SEPARATOR.split(cell) for piece in self._pieces(part) if fold(piece)]
        if fold(cell) in self._ids and not all(fold(piece) in self._ids for piece in pieces):
            pieces = [cell]
        groups = {id_: self.names[id_] for id_ in map(self._id_of, pieces)}
        for group_id in groups:
            self._require_may_give(group_id)
        return groups

    def _pieces(self, part: str) -> list[str]:
        return [part] if fold(part) in self._ids else _LOOSE_SEPARATOR.split(part)

    def _id_of(self, name: str) -> str:
        ids, shown = self._ids.get(fold(name), []), name.strip()[:100]
        if not ids:
            raise Invalid("unknown_group", f"No group here is called “{shown}”. Correct it, or make that group first.")
        if len(ids) > 1:
            raise Invalid("unknown_group", f"Two groups are called “{shown}”. Use an id, or rename one.")
        return ids[0]

    def _require_may_give(self, group_id: str) -> None:
        if group_id not in self._refusals:
            self._refusals[group_id] = None
            try:
                require_may_offer(self.access, [[group_id]])
            except Refusal as refusal:
                self._refusals[group_id] = refusal
        if known := self._refusals[group_id]:
            raise known.with_traceback(None)
