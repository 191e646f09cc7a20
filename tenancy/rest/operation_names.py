"""Names an operation from its method and path alone, so that a name can be guessed. `docs/api.md` gives the rule."""

import re

from inflection import singularize

_METHODS = {"GET": "get", "POST": "create", "PUT": "set", "PATCH": "update", "DELETE": "delete"}
# A POST whose path holds one of these is named for it. With any other it is a `create`.
_VERBS = re.compile(
    "accept|apply|approve|cancel|check|confirm|decline|deny|disable|enable|erase|evaluate|export|import|join|leave|"
    "move|pause|reject|renew|replay|resend|reset|resolve|restore|resume|retry|revoke|rollback|rotate|search|send|"
    "suspend|sync|test|transfer|unsuspend|verify"
)


def _is_verb(method: str, word: str) -> bool:
    return bool(_VERBS.fullmatch(word)) if method == "POST" else (method, word) == ("GET", "export")


def _singular(word: str) -> str:
    # AuthZEN has both `evaluation` and `evaluations`.
    return singularize(word) if word.endswith("s") and word != "evaluations" else word


def operation_name(method: str, path: str, *, is_list: bool) -> str:
    verb = "list" if method == "GET" and is_list else _METHODS[method]
    # Each segment as its words. A parameter has none.
    segments = [[] if "{" in each else re.findall(r"[a-z0-9]+", each) for each in path.removeprefix("/api/").split("/")]
    if action := next((words for words in reversed(segments) if words and _is_verb(method, words[0])), None):
        verb = action.pop(0)
        segments = [words for words in segments if words or words is not action]
    *parents, last = segments or [[]]
    # The last noun stays plural where the operation is on many.
    for words in filter(None, [*parents, last] if verb == "create" else parents):
        words[-1] = _singular(words[-1])
    nouns = [word for words in segments for word in words]
    if nouns[:1] == ["me"] and len(nouns) > 1:
        nouns[0] = "my"
    return verb + "".join(map(str.capitalize, nouns))
