"""The product's settings, cut off from the developer's own environment and data."""

import atexit
import contextlib
import os
import shutil
import tempfile

from tests.support.environment import without_hub_settings

_data_dir = tempfile.mkdtemp(prefix="workbench-tests-")
atexit.register(shutil.rmtree, _data_dir, ignore_errors=True)

_clean = without_hub_settings(os.environ)
os.environ.clear()
os.environ.update(_clean, WORKBENCH_DATA_DIR=_data_dir, DATABASE_URL=_clean.get("TEST_DATABASE_URL", ""))
os.environ["WORKBENCH_EXTRA_APPS"] = "tests.billing"
# Playwright runs an event loop in the test's thread, which Django would take for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

with contextlib.chdir(_data_dir):
    from workbench.settings import *  # noqa: F403
    from workbench.settings import DATABASES, PASSWORD_HASHERS

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, so that racing threads and real servers can share it.
    DATABASES["default"]["TEST"] = {"NAME": f"{_data_dir}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", *PASSWORD_HASHERS]
WHITENOISE_AUTOREFRESH = True
