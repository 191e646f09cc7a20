"""Django's settings. What a deployment can change is read in `workbench.conf.config`."""

from pathlib import Path

import django

from workbench.conf.config import IN_CHECKOUT, PROJECT_DIR, load_config
from workbench.conf.environment import Environment
from workbench.conf.extra_apps import template_folders
from workbench.conf.mail import TERMINAL_MAIL
from workbench.conf.operations import load_operations
from workbench.operations.logs import logging_settings

ENVIRONMENT = Environment.of_process()
HUB = load_config(ENVIRONMENT)
OPERATIONS = load_operations(ENVIRONMENT, local=HUB.local)

DEBUG = HUB.debug
SECRET_KEY = HUB.secret_key
DATABASES = {"default": HUB.database}
CACHES = {"default": HUB.cache}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False
LANGUAGE_CODE = "en"

HUB_APPS = [
    "tenancy",
    "accesspolicy",
    "accesspolicy.usage",
    "sharing",
    "sharing.chat",
    "tenancy.catalog",
    "tenancy.outbox",
    "accesspolicy.signin",
    "accesspolicy.roster",
    "accesspolicy.oidc",
    "accesspolicy.sso",
    "accesspolicy.scim",
    "accesspolicy.support",
    "accesspolicy.privacy",
    *HUB.extra_apps,
]

INSTALLED_APPS = [
    "workbench",
    *HUB_APPS,
    "unfold.apps.BasicAppConfig",
    # Pages are discovered when the URLs load, so that commands start without them.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.headless",
    "allauth.mfa",
    "accesspolicy.signin.session_app.SessionListConfig",
    # Always, since its rows point at accounts and outlive a provider. The provider's own app is the heavy part.
    "allauth.socialaccount",
    *(["allauth.socialaccount.providers.openid_connect"] if HUB.oidc_providers else []),
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

HUB_MIDDLEWARE = (
    "workbench.http.admission.ReportMiddleware",
    "workbench.http.headers.ContentSecurityMiddleware",
    "workbench.http.edge.EdgeMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "workbench.http.static_files.StaticFilesMiddleware",
    "django.middleware.common.CommonMiddleware",
    "accesspolicy.oidc.cors.CorsMiddleware",
    "workbench.http.admission.TokenRateMiddleware",
    "workbench.http.bearer.BearerMiddleware",
    # An API call with a bearer token skips the rest.
    "tenancy.sites.repeats.ActOnceMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "workbench.http.throttles.GuessLimitMiddleware",
    "workbench.http.error_pages.RefusalMiddleware",
    *(["accesspolicy.signin.providers.ProviderOutageMiddleware"] if HUB.oidc_providers else []),
    "accesspolicy.sso.signin.sessions.ProviderSignInMiddleware",
    "tenancy.sites.mounting.BenchMiddleware",
    "tenancy.branding.middleware.WordingMiddleware",
)
MIDDLEWARE = list(HUB_MIDDLEWARE)

ROOT_URLCONF = "workbench.urls"
BENCH_URLCONF = "workbench.bench_urls"

# A team's own templates come first, then ours, then the libraries'.
_TEMPLATE_LOADERS = [
    ("django.template.loaders.filesystem.Loader", template_folders(HUB.extra_apps)),
    ("tenancy.branding.loader.Loader", [(PROJECT_DIR if IN_CHECKOUT else Path(__file__).parent) / "templates"]),
    "django.template.loaders.app_directories.Loader",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "OPTIONS": {
            "loaders": [("django.template.loaders.cached.Loader", _TEMPLATE_LOADERS)],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "tenancy.sites.tags",
                "tenancy.branding.tags",
                "django.contrib.humanize.templatetags.humanize",
            ],
        },
    }
]

# Absolute, because a bench's pages run under a script prefix. Assets are served from the apps, with no collecting.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = HUB.data_dir / "uploads"
STORAGES = {
    "default": OPERATIONS.storage,
    "staticfiles": {"BACKEND": "workbench.http.static_files.VersionedStorage"},
}
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024

ALLOWED_HOSTS = [f"[{HUB.host}]" if ":" in HUB.host else HUB.host]
if HUB.local:
    ALLOWED_HOSTS += ["localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [] if HUB.local else [HUB.base_url]
CSRF_FAILURE_VIEW = "workbench.http.error_pages.csrf_failure"
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = HUB.https
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if HUB.trusted_proxies else None
ALLAUTH_TRUSTED_PROXY_COUNT = HUB.trusted_proxies
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if HUB.https else 0
# Without a proxy to say which scheme was used, every request would look insecure and be redirected for ever.
SECURE_SSL_REDIRECT = HUB.https and HUB.trusted_proxies > 0
# HSTS for subdomains, and preloading, bind hosts that are not the hub's to decide for.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

DEFAULT_FROM_EMAIL = HUB.from_email
# The worker sends what the outbox holds through the backend that EMAIL_URL names.
_mail_backend = TERMINAL_MAIL if HUB.mail_to_terminal else "tenancy.outbox.senders.mail.OutboxBackend"
if django.VERSION >= (6, 1):
    MAILERS = {"default": {"BACKEND": _mail_backend}}
else:
    EMAIL_BACKEND = _mail_backend

AUTH_USER_MODEL = "tenancy.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
PASSWORD_HASHERS = [
    "django.contrib.auth.hashers.Argon2PasswordHasher",
    # These only check imported hashes.
    "django.contrib.auth.hashers.PBKDF2PasswordHasher",
    "django.contrib.auth.hashers.PBKDF2SHA1PasswordHasher",
    "django.contrib.auth.hashers.BCryptSHA256PasswordHasher",
    "tenancy.password_hashes.BcryptHasher",
    "tenancy.password_hashes.ScryptHasher",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"

ACCOUNT_ADAPTER = "accesspolicy.signin.adapters.AccountAdapter"
ACCOUNT_SIGNUP_FORM_CLASS = "accesspolicy.signin.signup_form.SignupFields"
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "none" if HUB.allow_unverified_emails else "mandatory"
# One address to an account; a new one takes over only once it is verified.
ACCOUNT_CHANGE_EMAIL = True
ACCOUNT_LOGIN_ON_EMAIL_CONFIRMATION = True
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ACCOUNT_REAUTHENTICATION_REQUIRED = True
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_EMAIL_NOTIFICATIONS = True
ACCOUNT_LOGIN_BY_CODE_TIMEOUT = 600
# A whole office can share one IP address, so a correct sign-in never counts against it.
ACCOUNT_RATE_LIMITS = {
    "login": None,
    "login_failed": "5/5m/key",
    "login_failed_from_ip": "10/m/ip",
    "signup": "60/m/ip",
    "reset_password": "60/m/ip,5/m/key",
    "reset_password_from_key": "60/m/ip",
    "first_link_code": "5/10m/key",
    # The adapter spaces verification links itself, so that it can say how long to wait.
    "confirm_email": None,
}
ACCOUNT_DEFAULT_HTTP_PROTOCOL = "https" if HUB.https else "http"

USERSESSIONS_ADAPTER = "accesspolicy.oidc.receivers.SessionsAdapter"

MFA_ADAPTER = "accesspolicy.signin.adapters.MfaAdapter"
MFA_FORMS = {"activate_totp": "accesspolicy.signin.totp_form.KeptKeyForm"}
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_PASSKEY_LOGIN_ENABLED = True
# allauth fears that a factor would hold someone else's address. Here an unverified claim yields to the real owner.
MFA_ALLOW_UNVERIFIED_EMAIL = True
# A code still counts if it was typed as it changed.
MFA_TOTP_TOLERANCE = 1

SOCIALACCOUNT_ADAPTER = "accesspolicy.signin.providers.OidcAdapter"
SOCIALACCOUNT_REQUESTS_TIMEOUT = 3
SOCIALACCOUNT_PROVIDERS = {
    "openid_connect": {
        "provider_class": "accesspolicy.signin.oidc_client.Provider",
        "APPS": [provider.for_allauth() for provider in HUB.oidc_providers],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["tenancy.rest.authentication.HubAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_PARSER_CLASSES": ["tenancy.rest.formats.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["tenancy.rest.formats.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "tenancy.rest.formats.AlwaysJSON",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "tenancy.rest.openapi.EndpointSchema",
    "EXCEPTION_HANDLER": "tenancy.rest.problems.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
    "NUM_PROXIES": HUB.trusted_proxies,
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Workbench API",
    "DESCRIPTION": "`{tenant}` is a bench's id or slug. Errors are `application/problem+json` with a stable `code`.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "POSTPROCESSING_HOOKS": ["tenancy.outbox.openapi.add_webhooks", "tenancy.rest.for_generators.adapt_schema"],
    # A team's model gets an input type of its own, without the fields that the hub fills in.
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/workbench/favicon.svg",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None, "defaultModelsExpandDepth": 0},
}

UNFOLD = {"SITE_TITLE": "Workbench", "SHOW_HISTORY": False, "SHOW_VIEW_ON_SITE": False}

LOGGING = logging_settings(OPERATIONS.log_format)
