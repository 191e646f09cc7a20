"""The hub's keys: given, or generated into the data directory."""

import secrets
from pathlib import Path

from filelock import FileLock

from workbench.conf.environment import Environment, fail
from workbench.conf.files import written_whole

MIN_LENGTH = 32


def key(env: Environment, name: str, data_dir: Path, *, local: bool, required: bool) -> str:
    how = "Make one with `openssl rand -hex 32`."
    if given := env.text(name):
        return given if local or len(given) >= MIN_LENGTH else fail(name, f"too short for a public hub. {how}")
    if required:
        fail(name, f"a public hub on PostgreSQL needs it set, so that all nodes agree. {how}")
    path = data_dir / name.lower()
    try:
        if not path.exists():
            _generate(path)
        return path.read_text().strip() or fail(name, f"{path} is empty. Restore it from a backup.")
    except OSError as error:
        fail("WORKBENCH_DATA_DIR", f"cannot use {path} ({error.strerror}). Check its owner and permissions.")


def _generate(path: Path) -> None:
    # The lock gives processes that start together one and the same key.
    with FileLock(path.parent / "keys.lock"):
        if not path.exists():
            with written_whole(path) as draft:
                draft.write(secrets.token_hex(32).encode())
