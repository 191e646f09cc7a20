"""Runs the billing page's commands as they are written, and looks for the output that its comments promise."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.environment import PROJECT
from tests.support.server import own_hub


def test_the_billing_page(tmp_path):
    (tmp_path / "workbench").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{PROJECT}/manage.py" "$@"\n')
    (tmp_path / "workbench").chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    with own_hub(tmp_path) as hub:
        hub.run("setup", "--email", "operator@example.com")
        hub.start("serve", "--workers", "1")
        page = (PROJECT / "docs/billing.md").read_text().replace("http://127.0.0.1:8000", hub.url)
        script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
        ran = subprocess.run(
            ["bash", "-ec", script], env=hub.environment(PATH=path), cwd=tmp_path, capture_output=True, text=True
        )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    promised = re.findall(r"^# (.+)$", script, re.MULTILINE)
    assert len(promised) == 6
    assert re.search(".*".join(map(re.escape, promised)), ran.stdout, re.DOTALL), ran.stdout
