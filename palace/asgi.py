"""The ASGI application: console and REST API."""

from palace import startup

startup.load_django()

from a2wsgi import WSGIMiddleware  # noqa: E402
from django.core.wsgi import get_wsgi_application  # noqa: E402

from memories.providers import embedders  # noqa: E402
from palace.api.body_limit import limit_body  # noqa: E402

# Every view is synchronous. Django's own ASGI handler would give each request a new thread, and
# so a cold connection; these threads last, and keep their prepared statements.
_django = WSGIMiddleware(get_wsgi_application(), workers=16)  # type: ignore[arg-type]

application = limit_body(_django)
embedders.warm_up()
