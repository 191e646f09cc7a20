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


def test_the_guide(deployment, tmp_path):
    hub, guide = deployment, (PROJECT / "docs/guide.md").read_text()
    guide = guide.replace(":8000", f":{hub.port}").replace("9000", str(free_port()))
    steps = re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)
    script = "".join(step + CHOOSE_A_PASSWORD * ("workbench dev" in step) for step in steps)
    (tmp_path / "workbench").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{PROJECT}/manage.py" "$@"\n')
    (tmp_path / "workbench").chmod(0o755)

    hub.program = ["bash", "-ec"]
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    hub.spawn(script + "wait", PATH=path, PASSWORD=PASSWORD, LOG=str(hub.log_path), WORKBENCH_BASE_URL=hub.url)
    try:
        promised = re.findall(r"^# (.+)$", script, re.MULTILINE)
        assert len(promised) == 5
        eventually(lambda: hub.process.poll() is not None or all(text in hub.log for text in promised), 120)
        assert hub.process.poll() is None, hub.log
    finally:
        hub.kill()
