"""Django's settings. docs/reference/settings.md lists those that a user may change."""

import warnings
from datetime import timedelta
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext
from django.db.utils import OperationalError
from django.http.request import split_domain_port
from platformdirs import user_cache_dir

from memories import limits
from palace import __version__
from palace.database.location import database_settings
from palace.local.commands import describe_setup
from palace.local.config import Config
from palace.local.home import Home
from palace.local.processes import HOME_MARK
from palace.local.time_zone import owners_time_zone

django_stubs_ext.monkeypatch()  # makes generics such as ModelForm[Wing] work at run time

_home = Home.current().create()
_config = Config(_home)
_package = Path(__file__).resolve().parent

PALACE_HOME = _home.path
PALACE_SHARED_FOLDER = _config.mounted_shared_folder()
PALACE_PUBLIC_URL = _config.public_url
# Call this to read the configuration again. It keeps models' API keys out of Django's settings.
PALACE_CONFIG = partial(Config, _home)
# The server runs a command for a shell only if that shell's setup is the same as this.
PALACE_SETUP = describe_setup(_config)
# Child processes get this in their environment, so that `palace stop` can find them.
PALACE_PROCESS_MARK = {HOME_MARK: str(_home.path)}
PALACE_CACHE = Path(_config.get("PALACE_CACHE", user_cache_dir("palace"))).expanduser().absolute()
PALACE_EMBEDDED_DATABASE = not _config.get("PALACE_DATABASE_URL")
PALACE_MODEL_SOCKET = _home.model_socket
PALACE_MODEL_MIRROR = _config.get("PALACE_MODEL_MIRROR").rstrip("/")
PALACE_EMBEDDING_MODEL = _config.model(
    "PALACE_EMBEDDING_MODEL",
    "ibm-granite/granite-embedding-97m-multilingual-r2@d0638e6c9b1f30388df3fd3187951b547c422883",
)
PALACE_SPEECH_MODEL = _config.model("PALACE_SPEECH_MODEL", "Systran/faster-whisper-small")
PALACE_MASK_SECRETS = _config.switch("PALACE_MASK_SECRETS", default=True)
PALACE_MEMORY_CHUNK_TOKENS = _config.number("PALACE_MEMORY_CHUNK_TOKENS", 400, 50, 4000)
PALACE_MEMORY_OVERLAP_TOKENS = _config.number(
    "PALACE_MEMORY_OVERLAP_TOKENS",
    PALACE_MEMORY_CHUNK_TOKENS // 5,
    0,
    PALACE_MEMORY_CHUNK_TOKENS // 2,
)
PALACE_IDLE_SECONDS = _config.number("PALACE_IDLE_SECONDS", 3600, 1, 10**9)
PALACE_WATCH_SECONDS = _config.number("PALACE_WATCH_SECONDS", 300, 1, 86_400)
PALACE_BACKUP_FOLDER = (
    PALACE_SHARED_FOLDER / Path(_config.get("PALACE_BACKUP_FOLDER", "backups")).expanduser()
)
PALACE_BACKUP_HOURS = _config.number("PALACE_BACKUP_HOURS", 24, 0, 10**5)
# None means that the free disk space decides how many backups are kept.
PALACE_BACKUP_KEEP = (
    _config.number("PALACE_BACKUP_KEEP", 0, 1, 10**5) if _config.get("PALACE_BACKUP_KEEP") else None
)
PALACE_BACKUP_BEFORE_UPGRADE = _config.switch("PALACE_BACKUP_BEFORE_UPGRADE", default=True)
# The other apps may not import `palace`, so their admin pages find `invoke` by this path.
PALACE_INVOKE = "palace.operations.invoke.invoke"
PALACE_RUN_ONCE = "palace.operations.idempotency.run_once"
# The function that runs each kind of job. The kinds are stored in job rows and must not change.
PALACE_JOB_HANDLERS = {
    "embed": "memories.tasks.embed",
    "find_statements": "memories.indexing.rebuild.find_statements",
    "mine": "memories.mining.miner.mine",
    "sync": "memories.mining.watches.sync",
    "read": "memories.documents.media.read_media",
    "reindex": "memories.indexing.rebuild.rebuild",
    "organise": "knowledge.organise.job.run",
    "extract": "knowledge.extraction.job.extract",
    "judge": "knowledge.proposals.judge.judge",
    "narrate": "diary.narratives.writing.narrate",
    "backup": "palace.backups.schedule.run",
}
# These jobs wait for models. Only one runs at a time, which keeps a worker free for other jobs.
PALACE_SLOW_JOBS = ["read", "extract", "judge", "narrate"]

DEBUG = False
SECRET_KEY = _config.get("PALACE_SECRET_KEY") or Home(PALACE_SHARED_FOLDER).secret()
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]", *_config.words("PALACE_ALLOWED_HOSTS")]
CSRF_TRUSTED_ORIGINS = _config.words("PALACE_TRUSTED_ORIGINS")
if PALACE_PUBLIC_URL:  # Palace is behind a proxy that terminates TLS
    SECURE_SSL_HOST = urlsplit(PALACE_PUBLIC_URL).netloc
    ALLOWED_HOSTS.append(split_domain_port(SECURE_SSL_HOST)[0])
    CSRF_TRUSTED_ORIGINS.append(PALACE_PUBLIC_URL)
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    SECURE_HSTS_SECONDS = 365 * 86_400
    SECURE_REDIRECT_EXEMPT = ["^api/", "^healthz$"]  # local commands bypass the proxy
# Cookies ignore the port, so another Django project on this machine would overwrite the defaults.
SESSION_COOKIE_NAME = "palace_session"
CSRF_COOKIE_NAME = "palace_csrf"
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.REQUEST_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = 2 * limits.DRAWERS_PER_REQUEST  # a bulk action names each row

INSTALLED_APPS = [
    "unfold",
    "unfold.contrib.filters",
    "unfold.contrib.simple_history",
    "django.contrib.admin.apps.SimpleAdminConfig",  # `urls.py` loads the pages; commands need none
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_q",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
    "simple_history",
    "memories",
    "knowledge",
    "contacts",
    "diary",
    "palace",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "palace.api.middleware.guard_host_and_origin",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "palace.api.middleware.console_only",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "simple_history.middleware.HistoryRequestMiddleware",
]
ROOT_URLCONF = "palace.urls"

DATABASES = {"default": database_settings(_home, _config)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# Holds word counts for ranking, and recent failures of models and files. Never search results.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 20_000},
    }
}
warnings.filterwarnings("ignore", "Cache key")  # these warnings concern only memcached

TIME_ZONE = owners_time_zone(_config)
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LANGUAGE_COOKIE_NAME = "palace_language"
LANGUAGE_COOKIE_AGE = 365 * 86_400
FORMAT_MODULE_PATH = "palace.formats"
LOCALE_PATHS = [_package / "locale"]

# A wheel carries the templates inside the package; a checkout has them beside it.
_in_checkout = (_package.parent / "manage.py").exists()
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [(_package.parent if _in_checkout else _package) / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            # Not in templatetags/: the admin's theme loads those while it is still being imported.
            "libraries": {"console": "palace.console.navigation"},
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
MEDIA_ROOT = PALACE_SHARED_FOLDER / "originals"
FILE_UPLOAD_TEMP_DIR = _home.run
FILE_UPLOAD_PERMISSIONS = 0o600
FILE_UPLOAD_DIRECTORY_PERMISSIONS = 0o700
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # so there is no collectstatic step

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator", "OPTIONS": options}
    for name, options in [("MinimumLength", {"min_length": 12}), ("CommonPassword", {})]
]
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
# There is one account, and behind a proxy one address, so all wrong passwords count together.
# The name that was typed is not kept either, as it may be a password in the wrong field.
AXES_USERNAME_CALLABLE = lambda request, credentials: "owner"  # noqa: E731
AXES_LOCKOUT_PARAMETERS = ["username"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = AXES_VERBOSE = False
# These checks want a limit by IP address, and a middleware whose work the login view does.
SILENCED_SYSTEM_CHECKS = ["axes.W002", "axes.W006"]
LOGIN_REDIRECT_URL = "admin:index"
SIMPLE_HISTORY_REVERT_DISABLED = True

Q_CLUSTER = {
    "name": "palace",
    "orm": "default",
    "workers": 2,
    "queue_limit": 1,
    "timeout": 1500,  # a job's last step in a slice may be a call to a slow model
    "retry": 4600,  # a message's lease starts when it is fetched, up to two tasks before it runs
    "ack_failures": True,  # Palace retries jobs itself, from their Job rows
    "save_limit": -1,
    "recycle": 10**9,  # never, since the supervisor treats a worker's exit as a fault
    "scheduler": False,  # the supervisor knows what is due, and starts a cluster for it
    "log_level": "WARNING",
    # Contacts have their own cluster, so that a slow job never delays a reminder.
    "ALT_CLUSTERS": {"contacts": {"workers": 3, "timeout": 90, "retry": 240}},
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["palace.api.authentication.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["palace.api.authentication.HasToken"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "palace.api.errors.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Palace",
    "DESCRIPTION": "Get a token with `palace token create NAME --role owner`.",
    "VERSION": __version__,
    "SERVE_AUTHENTICATION": [],
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "ENUM_NAME_OVERRIDES": {
        "DrawerStatus": "memories.models.drawers.Status",
        "Origin": "memories.models.drawers.Origin",
        "DrawerKind": "memories.serializers.drawers.KINDS",
        "SearchMode": ["fast", "deep"],
        "ContactKind": "contacts.models.policies.ContactKind",
        "ContactTaskState": "contacts.models.tasks.Task.State",
        "DeliveryState": "contacts.models.deliveries.Delivery.State",
        "AttemptOutcome": "contacts.models.deliveries.Outcome",
        "NoteKind": "memories.serializers.drawers.WRITABLE_KINDS",
        "PredictionState": "diary.models.Prediction.State",
        "CommitmentOutcome": ["kept", "dropped"],
        "DeliveryVerdict": "contacts.serializers.VERDICTS",
        "JobState": "memories.models.jobs.Job.State",
        "ModelPurpose": "memories.models.roles.Purpose",
        "UploadOutcome": "memories.serializers.documents.UPLOAD_OUTCOMES",
        "ShelfState": "memories.models.shelves.Shelf.State",
        "ProposalState": "knowledge.models.Proposal.State",
        "ProposalVerdict": "knowledge.models.Verdict",
        "NarrativeForm": "diary.models.Form",
        "WingKind": "memories.models.wings.Wing.Kind",
    },
}

UNFOLD = {
    "SITE_TITLE": "Palace",
    "SITE_HEADER": "Palace",
    "SITE_SYMBOL": "castle",
    "SITE_URL": None,
    "SITE_FAVICONS": [{"rel": "icon", "type": "image/svg+xml", "href": "/static/palace/icon.svg"}],
    "SCRIPTS": ["/static/palace/console.js", "/static/palace/offers.js"],
    "STYLES": [f"/static/palace/{name}.css" for name in ("console", "forms", "memories", "charts")],
    "SHOW_LANGUAGES": True,
    "SHOW_VIEW_ON_SITE": False,
    "SIDEBAR": {"navigation": "palace.console.navigation.sidebar"},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "palace.logs.MaskingFormatter",
            "format": "%(asctime)s %(message)s",
            "datefmt": "%H:%M:%S",
        }
    },
    "filters": {
        "not_health": {  # /healthz answers 503 during start-up, which is not a fault
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: not record.getMessage().endswith("/healthz"),
        },
        "not_outage": {  # the supervisor logs an outage once; a cluster would log it on every poll
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: (
                not (record.exc_info and isinstance(record.exc_info[1], OperationalError))
            ),
        },
    },
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # These two quote channels' credentials. `contacts.services` reads Apprise's log for causes.
        "apprise": {"level": "DEBUG", "handlers": ["nowhere"], "propagate": False},
        "urllib3": {"handlers": ["nowhere"], "propagate": False},
        "django": {"level": "ERROR"},
        "django.request": {"filters": ["not_health"]},
        "django-q": {"filters": ["not_outage"]},
        "mcp": {"level": "ERROR"},
        "psycopg": {"level": "ERROR"},
        "memories": {"level": "DEBUG" if _config.debug else "INFO"},
        "palace": {"level": "DEBUG" if _config.debug else "INFO"},
    },
}
