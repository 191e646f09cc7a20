import pytest

from workbench.conf.config import load_config
from workbench.conf.environment import BadSetting, Environment

PUBLIC = {"WORKBENCH_BASE_URL": "https://hub.example.com", "EMAIL_URL": "smtp://mail.example.com"}


def oidc(name):
    given = {"ISSUER": "https://id.example.com", "CLIENT_ID": "hub", "CLIENT_SECRET": "hunter2"}
    return {f"WORKBENCH_OIDC_{name}_{key}": value for key, value in given.items()}


@pytest.fixture
def load(tmp_path):
    return lambda **values: load_config(Environment({"WORKBENCH_DATA_DIR": str(tmp_path / "data"), **values}))


def test_defaults_are_closed_and_private(load):
    hub = load(WORKBENCH_SIGNUP="", DATABASE_URL=" ")
    assert (hub.base_url, hub.local, hub.signup_open, hub.debug) == ("http://127.0.0.1:8000", True, False, False)
    assert hub.data_dir.stat().st_mode & 0o777 == 0o700
    assert hub.secret_key == load().secret_key != hub.encryption_keys[0]


def test_values_are_read_as_people_write_them(load):
    hub = load(
        **PUBLIC | {"WORKBENCH_BASE_URL": "HTTPS://Hub.Example.com:443/"},
        WORKBENCH_SIGNUP="Open",
        WORKBENCH_ALLOWED_EMAIL_DOMAINS="Corp.example, @b.example,",
        ORG_SLUG="acme",
    )
    assert (hub.base_url, hub.local, hub.signup_open) == ("https://hub.example.com", False, True)
    assert (hub.allowed_email_domains, hub.default_tenant) == (("corp.example", "b.example"), "acme")


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"WORKBENCH_SIGNUP": "yes"}, "WORKBENCH_SIGNUP"),
        ({"OPERATOR_TENANT_ID": "tnt_1"}, "WORKBENCH_DEFAULT_TENANT"),
        ({"WORKBENCH_DEFAULT_TENANT": "a", "ORG_SLUG": "b"}, "ORG_SLUG"),
        ({"ORG_SLUG": "Not A Slug"}, "ORG_SLUG"),
        ({"WORKBENCH_BASE_URL": "hub.example.com"}, "WORKBENCH_BASE_URL"),
        ({"WORKBENCH_BASE_URL": "https://example.com/hub"}, "WORKBENCH_BASE_URL"),
        ({"WORKBENCH_BASE_URL": "https://hub.example.com"}, "EMAIL_URL"),
        ({"EMAIL_URL": "smtp://mail.example.com"}, "WORKBENCH_BASE_URL"),
        (PUBLIC | {"EMAIL_URL": "mail.example.com"}, "EMAIL_URL"),
        (PUBLIC | {"ALLOW_UNVERIFIED_EMAILS": "1"}, "ALLOW_UNVERIFIED_EMAILS"),
        (PUBLIC | {"ALLOW_PLAINTEXT_SECRETS": "1"}, "ALLOW_PLAINTEXT_SECRETS"),
        (PUBLIC | {"DATABASE_URL": "postgres://db/hub"}, "SECRET_KEY"),
        (PUBLIC | {"DATABASE_URL": "postgres://db/hub", "SECRET_KEY": "k" * 50}, "CREDENTIAL_ENCRYPTION_KEY"),
        (PUBLIC | {"SECRET_KEY": "hunter2"}, "SECRET_KEY"),
        ({"ALLOW_UNVERIFIED_EMAILS": "maybe"}, "ALLOW_UNVERIFIED_EMAILS"),
        ({"WORKBENCH_ALLOWED_EMAIL_DOMAINS": "a.example b.example"}, "WORKBENCH_ALLOWED_EMAIL_DOMAINS"),
        ({"WORKBENCH_ALLOWED_EMAIL_DOMAINS": ","}, "WORKBENCH_ALLOWED_EMAIL_DOMAINS"),
        ({"DATABASE_URL": "mysql://u:hunter2@db/hub"}, "DATABASE_URL"),
        ({"DATABASE_URL": "postgres://u:hunter2@db:port/hub"}, "DATABASE_URL"),
        ({"CACHE_URL": "locmemcache://"}, "CACHE_URL"),
        ({"WORKBENCH_WEBHOOK_PRIVATE_HOSTS": "app:8080"}, "WORKBENCH_WEBHOOK_PRIVATE_HOSTS"),
        ({"WORKBENCH_WEBHOOK_PRIVATE_HOSTS": "10.0.0.0/33"}, "WORKBENCH_WEBHOOK_PRIVATE_HOSTS"),
        ({"WORKBENCH_OIDC_CORP_ISSUER": "https://id.example.com"}, "WORKBENCH_OIDC_CORP_CLIENT_ID"),
        ({"WORKBENCH_OIDC_CORP_ISSUER": "http://id.example.com"}, "WORKBENCH_OIDC_CORP_ISSUER"),
        ({"WORKBENCH_OIDC_CORP_CLIENT_SECRET": "hunter2"}, "WORKBENCH_OIDC_CORP_ISSUER"),
        ({"WORKBENCH_OIDC_CLIENT_SECRET": "hunter2"}, "<PROVIDER>"),
        (oidc("A") | oidc("B"), "CLIENT_ID"),
        ({"WORKBENCH_PORT": "http"}, "WORKBENCH_PORT"),
        ({"WORKBENCH_DATA_DIR": "/dev/null/data"}, "WORKBENCH_DATA_DIR"),
    ],
)
def test_a_bad_value_stops_start_up_with_one_line(load, values, named):
    with pytest.raises(BadSetting, match=named) as stop:
        load(**values)
    assert "\n" not in str(stop.value)
    assert "hunter2" not in str(stop.value)


@pytest.fixture
def dotenv(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content):
        (tmp_path / ".env").write_bytes(content)
        return Environment.of_process()

    return read


@pytest.mark.parametrize(
    "content",
    [
        b"WORKBENCH_SIGNUP=open",
        b"\xef\xbb\xbfWORKBENCH_SIGNUP=open\r\n",
        "WORKBENCH_SIGNUP=open\r\n".encode("utf-16"),
        "# Für später\nWORKBENCH_SIGNUP=open\n".encode(),
        b"  export WORKBENCH_SIGNUP = 'open'  # for now\n",
    ],
)
def test_dotenv_as_people_save_it(dotenv, content):
    assert dotenv(content).text("WORKBENCH_SIGNUP") == "open"


@pytest.mark.parametrize(("name", "encoding"), [("Zoë", "cp1252"), ("Zoë", "mac-roman"), ("山田", "cp932")])
def test_dotenv_in_a_code_page_is_refused(dotenv, name, encoding):
    with pytest.raises(BadSetting, match="not Unicode"):
        dotenv(f"ORG_NAME={name}\n".encode(encoding))


def test_the_environment_beats_dotenv_unless_it_is_empty(dotenv, monkeypatch):
    monkeypatch.setenv("ORG_SLUG", "outer")
    monkeypatch.setenv("WORKBENCH_SIGNUP", "")
    environment = dotenv(b"ORG_SLUG=inner\nWORKBENCH_SIGNUP=open\n")
    assert (environment.text("ORG_SLUG"), environment.text("WORKBENCH_SIGNUP")) == ("outer", "open")
    assert dotenv(b"").text("WORKBENCH_SIGNUP") == ""


def test_a_line_that_is_no_setting_is_named(dotenv):
    with pytest.raises(BadSetting, match="line 3"):
        dotenv(b"DEBUG=0\n\nWORKBENCH_SIGNUP: closed\n")
