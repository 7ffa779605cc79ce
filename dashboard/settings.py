"""Settings, driven by the TOPOPLAN_* variables that docs/configuration.md lists."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext

import diffs
from dashboard.accounts import sso_settings
from dashboard.core import environment as env
from dashboard.core import keyfiles
from diffs.model.limits import MEGABYTE

django_stubs_ext.monkeypatch()

DATA_DIR = env.data_dir()
DEBUG = env.flag("DEBUG")
DEMO = env.flag("DEMO")
LIMITS = env.limits()

SECRET_KEY, *SECRET_KEY_FALLBACKS = keyfiles.load("SECRET_KEY", DATA_DIR)
ENCRYPTION_KEYS = keyfiles.load("ENCRYPTION_KEY", DATA_DIR)
DIGEST_KEYS = keyfiles.load("DIGEST_KEY", DATA_DIR)

# Applications

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "dashboard.core",
    "dashboard.audit",
    "dashboard.accounts",
    "dashboard.targets",
    "dashboard.webhooks",
    "dashboard.plans",
    "dashboard.reviews",
    "dashboard.repositories",
    "dashboard.applies",
    "dashboard.drift",
]
MIDDLEWARE = [
    "dashboard.core.health.health_middleware",
    "dashboard.core.middleware.observe_requests",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "dashboard.core.middleware.keep_out_of_caches",
    "dashboard.core.uploads.upload_middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "dashboard.core.invisible.spell_out_invisible_characters",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "dashboard.core.middleware.SignInMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "dashboard.core.middleware.ErrorMiddleware",
]
ROOT_URLCONF = "dashboard.urls"
WSGI_APPLICATION = "dashboard.wsgi.application"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

# A wheel holds templates/ and static/ inside the package; a checkout holds them beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [
    _assets / "static",
    ("report", Path(diffs.__file__).parent / "report" / "html" / "assets"),
]
WHITENOISE_USE_FINDERS = True

# Security

PUBLIC_URL = env.origin("PUBLIC_URL")
_https = PUBLIC_URL.startswith("https:")
TRUSTED_PROXIES = env.number("TRUSTED_PROXIES", 1 if _https else 0, minimum=0)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.words("ALLOWED_HOSTS")]
if _host := urlsplit(PUBLIC_URL).hostname:
    ALLOWED_HOSTS.append(f"[{_host}]" if ":" in _host else _host)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if TRUSTED_PROXIES:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _https
# Prometheus scrapes each pod directly, not through the proxy.
SECURE_REDIRECT_EXEMPT = [r"^api/v1/metrics$"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _https
SESSION_COOKIE_NAME = "topoplan_session"
CSRF_COOKIE_HTTPONLY = True
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    },
}

# dashboard.core.uploads enforces LIMITS on files, and keeps them off the disk.
FILE_UPLOAD_HANDLERS = ["dashboard.core.uploads.UploadHandler"]
DATA_UPLOAD_MAX_NUMBER_FILES = None
DATA_UPLOAD_MAX_MEMORY_SIZE = 10 * MEGABYTE
REQUESTS_PER_MINUTE = env.number("REQUESTS_PER_MINUTE", 2400)
UPLOADS_PER_MINUTE = env.number("UPLOADS_PER_MINUTE", 120)

# Accounts

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "accounts:login"
SESSION_COOKIE_AGE = env.number("SESSION_HOURS", 12) * 3600
_validators = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_validators}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": f"{_validators}.CommonPasswordValidator"},
    {"NAME": f"{_validators}.UserAttributeSimilarityValidator"},
]
OIDC = sso_settings.from_environment()
if OIDC:
    INSTALLED_APPS += sso_settings.APPS
    MIDDLEWARE.append("allauth.account.middleware.AccountMiddleware")
    SOCIALACCOUNT_PROVIDERS = OIDC.providers()
    SOCIALACCOUNT_ADAPTER = "dashboard.accounts.sso.Adapter"
    ACCOUNT_USER_MODEL_EMAIL_FIELD = None

# Storage

DATABASES = {"default": env.database(DATA_DIR)}
REDIS_URL = env.redis_url()
_redis_timeouts = {"socket_timeout": 3, "socket_connect_timeout": 3}
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": REDIS_URL,
        "OPTIONS": _redis_timeouts,
    }
    if REDIS_URL
    else {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
}
RETENTION_DAYS = env.number("RETENTION_DAYS", 0, minimum=0)

# Jobs

JOB_SECONDS = env.number("JOB_SECONDS", 900)
FETCH_HOSTS = env.hosts("FETCH_HOSTS")
JOB_MEMORY_MB = env.number("JOB_MEMORY_MB", 4096)
JOB_LEASE_SECONDS = env.number("JOB_LEASE_SECONDS", 30)
WORKER_CONCURRENCY = env.number("WORKER_CONCURRENCY", min(4, max(2, os.cpu_count() or 2)))
PLAN_SHARDS = env.number("PLAN_SHARDS", 16 if REDIS_URL else WORKER_CONCURRENCY)
SHUTDOWN_SECONDS = env.number("SHUTDOWN_SECONDS", 5)
# Imported once, with the job handlers and expanders, instead of by each job's process.
WORKER_PRELOAD = [
    "dashboard.urls",
    "deepdiff",
    "diffs.gotemplate.program",
    "diffs.kustomize.build",
    "diffs.merge.builtin.validation",
    "rapidfuzz.distance",
]

BROKER_FILE = DATA_DIR / "broker.sqlite3"
CELERY_BROKER_URL = REDIS_URL or f"sqla+sqlite:///{BROKER_FILE}"
# Connections are reopened often, so that they find the file if it is replaced.
_sqlite_broker = {"connect_args": {"timeout": 10}, "pool_recycle": 2}
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {**_redis_timeouts, "max_retries": 0} if REDIS_URL else _sqlite_broker
)
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False  # The sweeper resends.
# The task forks a process for its job (dashboard.core.jobs.slots), so Celery needs no pool.
CELERY_WORKER_POOL = "solo"
CELERY_WORKER_PREFETCH_MULTIPLIER = 0  # The task itself blocks while no slot is free.
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False

# Connected repositories

POLL_SECONDS = env.number("POLL_SECONDS", 60)
MAX_REPOSITORY_MB = env.number("MAX_REPOSITORY_MB", 2000)

# Terraform

TERRAFORM = env.flag("TERRAFORM")
TERRAFORM_GROUPS = [g.strip() for g in env.text("TERRAFORM_GROUPS").split(",") if g.strip()]
if TERRAFORM and not TERRAFORM_GROUPS:
    raise env.invalid("TERRAFORM", "needs TOPOPLAN_TERRAFORM_GROUPS, the groups that may run code")
TERRAFORM_PROGRAM = env.text("TERRAFORM_PROGRAM")
TERRAFORM_PLUGIN_DIR = env.text("TERRAFORM_PLUGIN_DIR")
TERRAFORM_ENVIRONMENT = env.words("TERRAFORM_ENVIRONMENT")
TERRAFORM_SECONDS = env.number("TERRAFORM_SECONDS", 3600)
TERRAFORM_GRACE_SECONDS = env.number("TERRAFORM_GRACE_SECONDS", 60)
# After the program has ended, its state must still be stored.
TERRAFORM_STOP_SECONDS = TERRAFORM_GRACE_SECONDS + 30

# Logs

_log_format = env.choice("LOG_FORMAT", ("text", "json"))
_log_level = env.choice("LOG_LEVEL", ("info", "debug", "warning", "error")).upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "dashboard.core.logs.TextFormatter"},
        "json": {"()": "dashboard.core.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": _log_format}},
    # Libraries stay at WARNING: below it, some log the bodies of requests.
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "dashboard": {"level": _log_level},
        # A line for each request and job would bury the sign-in link in a terminal.
        "dashboard.activity": {"level": _log_level if _log_format == "json" else "WARNING"},
        "django": {"handlers": [], "level": "ERROR"},
    },
}
