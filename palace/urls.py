"""The top-level URLs: the API, health check, calendar feed and console. /mcp is in `asgi.py`."""

from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView
from django.views.i18n import set_language

from contacts.calendar_feed import serve_feed
from palace.api.views import healthz
from palace.cli.served import serve_command
from palace.console.login import follow_link, log_in
from palace.local import commands

admin.autodiscover()

urlpatterns = [
    path("api/v1/", include("palace.api.urls")),
    path(commands.ROUTE, serve_command),
    path("healthz", healthz),
    path("calendar/<slug:token>.ics", serve_feed, name="calendar-feed"),
    path("admin/link/<str:code>", follow_link, name="login-link"),
    path("admin/login/", log_in),
    path("admin/language/", set_language, name="set_language"),
    path("admin/", include("palace.console.urls")),
    path("admin/", admin.site.urls),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]
handler404 = "palace.console.pages.not_found"
