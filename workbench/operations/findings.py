"""One line of what `doctor` and the operator's dashboard report."""

from typing import Literal

from typing_extensions import TypedDict

from tenancy.text.links import absolute

Level = Literal["ok", "warning", "error"]


class Finding(TypedDict):
    check: str
    level: Level
    message: str
    # The page that says more.
    link: str | None


def finding(check: str, level: Level, message: str, path: str | None = None) -> Finding:
    return {"check": check, "level": level, "message": message, "link": path and absolute(path)}
