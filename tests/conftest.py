import dataclasses
import gc
import io
import json
import shutil

import pytest
from django.conf import settings as django_settings
from django.core.cache import cache
from django.core.management import call_command
from django.db import connection
from hypothesis import HealthCheck, Phase
from hypothesis import settings as hypothesis_settings
from playwright.sync_api import sync_playwright

from tenancy import audit
from tenancy.audit.catalogue import event_types, families, family_of
from tests.support.cast import Cast, CastCopy
from tests.support.environment import skip_or_fail
from tests.support.server import Deployment, own_hub, postgres_url

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
    # Shrinking a failure can take five minutes.
    phases=[Phase.explicit, Phase.generate],
)
hypothesis_settings.load_profile("seeded")
# As `workbench.cli` does. The default collects far too often.
gc.set_threshold(20_000)

# About wording, links, settings and the reading of files.
ANY_DATABASE = (
    "tests/branding/test_every_word.py",
    "tests/branding/test_sections.py::test_no_link",
    "tests/hub/test_dotenv.py",
    "tests/hub/test_mail_settings.py",
    "tests/operations/test_deployments.py::test_help",
    "tests/operations/test_generated_clients.py",
    "tests/permissions/test_isolation.py::test_names_stay_text",
    "tests/permissions/test_isolation.py::test_pages_show_names",
    "tests/roster/test_reading.py",
    "tests/roster/test_statuses.py",
    "tests/test_offered_pages.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "chromium" in item.fixturenames:
            item.add_marker("browser")
        if item.nodeid.startswith(ANY_DATABASE):
            item.add_marker("any_database")


def pytest_runtest_setup(item):
    if item.get_closest_marker("postgres") and connection.vendor != "postgresql":
        skip_or_fail("needs PostgreSQL: run `make test-postgres`")


@pytest.fixture(autouse=True)
def forget_rate_limits(request):
    """The cache table is no model's, so the flush after a committing test would leave it as it is."""
    marker = request.node.get_closest_marker("django_db")
    if "transactional_db" in request.fixturenames or (marker and marker.kwargs.get("transaction")):
        request.getfixturevalue("transactional_db")
        yield
        cache.clear()
    else:
        yield


@pytest.fixture(autouse=True)
def only_listed_event_types():
    """Fails a test in which the hub records an event whose type is missing from its app's `event_types.py`."""
    unlisted = set()

    def note(action, **kwargs):
        if family_of(action) in families() and action not in event_types():
            unlisted.add(action)

    audit.recorded.connect(note)
    yield
    audit.recorded.disconnect(note)
    assert not unlisted, "List these in their app's event_types.py."


@pytest.fixture(scope="session")
def cast_copy(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        return CastCopy()


@pytest.fixture
def cast(db, cast_copy):
    return cast_copy.restore() if connection.in_atomic_block else Cast()


@pytest.fixture
def committed_cast(transactional_db):
    """The cast, visible to other threads and processes."""
    return Cast()


@pytest.fixture
def configure(settings):
    """Changes the hub's settings for one test, by the names of `HubConfig`."""

    def change(**values):
        settings.HUB = dataclasses.replace(settings.HUB, **values)

    return change


@pytest.fixture
def command(db):
    """Runs a command in this process and returns its stdout, parsed if `--json` is among the arguments."""

    def run(*arguments):
        output = io.StringIO()
        call_command(*arguments, stdout=output, stderr=io.StringIO())
        return json.loads(output.getvalue()) if "--json" in arguments else output.getvalue().strip()

    return run


@pytest.fixture
def deployment(tmp_path):
    with own_hub(tmp_path) as hub:
        yield hub


def twin_in(directory):
    """A deployment, not yet started, that shares the test's database and keys."""
    name = connection.settings_dict["NAME"]
    return Deployment(
        directory,
        DATABASE_URL=postgres_url(name) if connection.vendor == "postgresql" else f"sqlite:///{name}",
        WORKBENCH_DATA_DIR=str(django_settings.HUB.data_dir),
    )


@pytest.fixture
def twin(transactional_db, tmp_path):
    hub = twin_in(tmp_path)
    yield hub
    hub.stop()


@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        skip_or_fail("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def new_browser(chromium):
    """Opens a page in a fresh profile, signed in as a person of the cast if one is given. A script error fails."""
    contexts, errors = [], []

    def open_page(hub, person=None, **options):
        context = chromium.new_context(base_url=hub.url, permissions=["clipboard-read", "clipboard-write"], **options)
        contexts.append(context)
        context.on("weberror", lambda error: errors.append(error.error))
        if person:
            context.add_cookies([{"name": "sessionid", "value": person.browser.session.session_key, "url": hub.url}])
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
