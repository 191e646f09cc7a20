"""Merges settings: a JSON merge patch, and two people's changes to one starting point."""

from typing import Any

from pydantic.alias_generators import to_camel


def merge_patch(target: Any, patch: Any, *, keys_are_names: bool = False) -> Any:
    """Nulls stay in, to be read as absent, so that a misspelt key is refused even when it only removes."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        key = to_camel(key) if "_" in key and key.islower() and not keys_are_names else key
        merged[key] = merge_patch(merged.get(key), value, keys_are_names=key == "meters")
    return merged


def patch_between(base: dict[str, Any], target: dict[str, Any], also: dict[str, Any]) -> dict[str, Any]:
    """The merge patch that makes `target` of `base`. It has each key of `also`, even where the two agree."""
    patch: dict[str, Any] = {}
    for key in target | base | also:
        old, new, named = base.get(key), target.get(key), also.get(key)
        if any(isinstance(side, dict) for side in (old, new, named)):
            if inner := patch_between(old or {}, new or {}, named or {}):
                patch[key] = inner
        elif old != new or key in also:
            patch[key] = new
    return patch


def three_way(base: Any, mine: Any, theirs: Any) -> Any:
    """Both sides' changes to `base`, and mine where they clash. None is a setting that is not set."""
    if mine == base:
        return theirs
    if theirs == base:
        return mine
    if any(isinstance(side, dict) for side in (base, mine, theirs)):
        base, mine, theirs = base or {}, mine or {}, theirs or {}
        return {key: three_way(base.get(key), mine.get(key), theirs.get(key)) for key in theirs | mine}
    lists = [side for side in (base, mine, theirs) if isinstance(side, list)]
    if any(isinstance(item, dict) for side in lists for item in side):
        return _merge_by_key(base, mine, theirs)
    if lists and mine and theirs:
        # An empty or absent list of names means something else, such as "every platform", so neither is merged.
        return _merge_by_key(base, mine, theirs) or mine
    return mine


def _merge_by_key(*sides: list[Any] | None) -> list[Any]:
    base, mine, theirs = ({_key(item): item for item in side or []} for side in sides)
    merged = []
    for key in theirs | mine:
        was, own, other = base.get(key), mine.get(key), theirs.get(key)
        if own and other:
            merged.append(three_way(was, own, other))
        elif kept := other if own == was else own:
            merged.append(kept)
    return merged


def _key(item: Any) -> Any:
    return (item["shape"]["cpu"], item["shape"]["memoryMb"]) if isinstance(item, dict) else item
