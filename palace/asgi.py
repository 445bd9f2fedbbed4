"""The ASGI application: console and REST API."""

from palace import startup

startup.load_django()

from django.conf import settings  # noqa: E402
from django.core.asgi import get_asgi_application  # noqa: E402

from memories.providers import embedders  # noqa: E402
from palace.api.body_limit import limit_body  # noqa: E402

# Each request has a thread of its own, so only a pool saves it a new connection. Other processes
# must not have one: django-q2 forks, and forked pools read each other's replies.
settings.DATABASES["default"]["CONN_MAX_AGE"] = 0
settings.DATABASES["default"]["OPTIONS"]["pool"] = {"min_size": 2, "max_size": 16, "timeout": 15}

application = limit_body(get_asgi_application())
embedders.warm_up()
