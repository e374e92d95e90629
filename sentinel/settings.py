"""Safe by default. What an operator may change comes from the environment; docs/reference/settings.md lists it."""

import os
import secrets
import sys
from datetime import timedelta
from importlib.util import find_spec
from ipaddress import ip_network
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from sentinel import environment as env

PACKAGE = Path(__file__).resolve().parent
INSTALLED = (PACKAGE / "templates").is_dir()  # a wheel carries the templates and static files inside the package
ROOT = PACKAGE if INSTALLED else PACKAGE.parent
if INSTALLED:
    env.read_file(Path(sys.prefix, "sentinel.env"))  # so that a service and a shell mean the same site
DATA_DIR = Path(env.text("SENTINEL_DATA_DIR") or (env.personal_folder() if INSTALLED else ROOT / "data")).resolve()
TEMP_DIR = DATA_DIR / "temp"  # for uploads on their way in; the system's is often small, or held in memory
if INSTALLED:
    os.environ.setdefault("NUMBA_CACHE_DIR", str(DATA_DIR / "compiled"))  # a service cannot write beside the code
try:
    DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    (DATA_DIR / "setup.lock").touch()
except OSError as error:
    sys.exit(f"The data folder {DATA_DIR} cannot be used: {error.strerror}. Set SENTINEL_DATA_DIR to another.")


def stored_secret_key() -> str:
    path = DATA_DIR / "secret_key"
    with FileLock(DATA_DIR / "setup.lock"):
        if not path.exists() or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(secrets.token_urlsafe(50))
    return path.read_text()


SECRET_KEY = env.text("SENTINEL_SECRET_KEY") or stored_secret_key()
DEBUG = False
SITE_URL = env.text("SENTINEL_URL").rstrip("/")
HOSTS = [host for host in (*env.listed("SENTINEL_HOSTS"), urlsplit(SITE_URL).hostname) if host]
LOCAL_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS = [*LOCAL_HOSTS, *HOSTS]
CSRF_TRUSTED_ORIGINS = [SITE_URL] if "://" in SITE_URL else []
TLS = SITE_URL.startswith("https://")
# Whose X-Forwarded headers are believed.
PROXIES = env.networks("SENTINEL_PROXY") or ([ip_network("127.0.0.1"), ip_network("::1")] if TLS else [])
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = TLS
SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$", "^api/"]  # CheckAddress guards the API
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = TLS
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if TLS else 0

INSTALLED_APPS = [
    "sentinel",
    "review",
    "monitoring",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_htmx",
    "template_partials",
]
MIDDLEWARE = [
    "sentinel.middleware.CheckAddress",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "sentinel.middleware.RequestLog",
    "sentinel.middleware.CompressPages",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "sentinel.zones.user_zone",
    "axes.middleware.AxesMiddleware",
    "sentinel.pages.guard.middleware.Guard",
    "sentinel.middleware.Outage",
    "sentinel.refusals.AsPage",
]
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2_100  # an upload's preview has a tick for each of up to 2,000 signals
DATA_UPLOAD_MAX_NUMBER_FILES = 500  # a fleet may have a file a machine; each stays open while they are received
ROOT_URLCONF = "sentinel.urls"
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ROOT / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

if env.text("DATABASE_URL"):
    DATABASES = {"default": env.database()}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "sentinel.sqlite3"}}
    if not DATABASES["default"]["NAME"].exists():
        DATABASES["default"]["NAME"].touch(mode=0o600)  # the folder may be one that others can read
PAGE_SIZE = 16384  # of SQLite files, backups included
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A deferred transaction that later writes fails at once when another writer is ahead; an immediate one waits.
    DATABASES["default"]["OPTIONS"] = {
        "init_command": f"PRAGMA page_size={PAGE_SIZE}; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;"
        "PRAGMA fullfsync=ON",  # macOS does not otherwise flush the disk's own cache
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
DATABASES["default"] |= {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
REDIS_URL = env.server_url("REDIS_URL")
REQUESTS_PER_MINUTE = env.whole_number("SENTINEL_REQUESTS_PER_MINUTE") or 12_000  # to the API, a user and process
LEASE = timedelta(seconds=env.whole_number("SENTINEL_LEASE_SECONDS") or 15)
RETENTION_DAYS = env.whole_number("SENTINEL_RETENTION_DAYS")

AUTH_USER_MODEL = "sentinel.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # by address alone, one stranger could lock out a whole office
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = AXES_ENABLE_RETRY_AFTER_HEADER = True
AXES_SENSITIVE_PARAMETERS = ["username"]  # people mistype their password into it
AXES_LOCKOUT_TEMPLATE = "registration/locked.html"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "style-src": ["'self'", "'unsafe-inline'"],  # Plotly styles its charts inline
        "img-src": ["'self'", "data:", "blob:"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

LANGUAGE_CODE = "en-gb"
USE_I18N = False
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
STATIC_ROOT = DATA_DIR / "static"  # `serve` collects them
STATICFILES_DIRS = [ROOT / "static", ("plotly", Path(find_spec("plotly").origin).parent / "package_data")]  # type: ignore[union-attr, arg-type]
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "whitenoise.storage.CompressedManifestStaticFilesStorage"},
}

VERBOSE = env.text("SENTINEL_VERBOSE").lower() in ("1", "true", "yes", "on")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # These two may quote a notification URL, secrets and all. Failed deliveries are logged without them.
        "apprise": {"handlers": ["nowhere"], "propagate": False, "level": "DEBUG"},  # the sender reads it for time-outs
        "urllib3": {"handlers": ["nowhere"], "propagate": False},
        "sentinel": {"level": "INFO" if VERBOSE else "WARNING"},
        "waitress.queue": {"level": "ERROR"},  # it warns whenever a request has to wait its turn
    },
}
