"""Runs the guide's commands as they are written, and looks for the output that its comments promise."""

import os
import re
import sys
from pathlib import Path

from tests.support.cast import PASSWORD
from tests.support.environment import PROJECT, free_port
from tests.support.server import eventually

# What the reader does in a browser, after the step that starts the server.
CHOOSE_A_PASSWORD = """
until curl -sf $WORKBENCH_BASE_URL/readyz; do sleep 0.2; done
KEY=$(grep -o 'reset/key/[^/]*' "$LOG" | cut -d/ -f3)
curl -s $WORKBENCH_BASE_URL/api/auth/app/v1/auth/password/reset --json '{"key": "'$KEY'", "password": "'"$PASSWORD"'"}'
"""
OPEN_THE_APP = """
until curl -s -o /dev/null $APP; do sleep 0.2; done
BROWSER="curl -sL -b cookies -c cookies"
TOKEN=$($BROWSER $WORKBENCH_BASE_URL/accounts/login/ | grep -om1 'csrfmiddlewaretoken" value="[^"]*' | cut -d'"' -f3)
[ -e signed-in ] || $BROWSER -o signed-in $WORKBENCH_BASE_URL/accounts/login/ \\
  -d csrfmiddlewaretoken=$TOKEN -d login=you@example.com --data-urlencode "password=$PASSWORD"
$BROWSER $APP
"""


def with_the_readers_part(kind, block):
    """A block of JSON is what the reader sees on opening the app."""
    return f"{OPEN_THE_APP}# {block}" if kind == "json" else block + CHOOSE_A_PASSWORD * ("workbench dev" in block)


def test_the_guide(deployment, tmp_path):
    hub, guide = deployment, (PROJECT / "docs/guide.md").read_text()
    ports = {"8000": hub.port, "3000": free_port(), "9000": free_port()}
    guide = re.sub("|".join(ports), lambda port: str(ports[port[0]]), guide)
    blocks = re.findall(r"```(sh|json)\n(.*?)```", guide, re.DOTALL)
    script = f"APP=http://127.0.0.1:{ports['3000']}/\n" + "".join(with_the_readers_part(*block) for block in blocks)
    (tmp_path / "workbench").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{PROJECT}/manage.py" "$@"\n')
    (tmp_path / "workbench").chmod(0o755)

    hub.program = ["bash", "-ec"]
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    hub.spawn(script + "wait", PATH=path, PASSWORD=PASSWORD, LOG=str(hub.log_path), WORKBENCH_BASE_URL=hub.url)
    try:
        promised = re.findall(r"^# (.+)$", script, re.MULTILINE)
        assert len(promised) == 10
        eventually(lambda: hub.process.poll() is not None or all(text in hub.log for text in promised), 120)
        assert hub.process.poll() is None, hub.log
    finally:
        hub.kill()
