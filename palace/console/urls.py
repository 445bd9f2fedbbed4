"""The routes of the console's own pages, all under /admin/."""

from django.urls import path

from palace.console import (
    dates,
    graphs,
    lab,
    maintenance,
    offers,
    overview,
    reading,
    review,
    rules,
    search,
    sessions,
    settings,
)
from palace.console.pages import View, owner_only

PAGES: dict[str, tuple[str, View]] = {
    "overview": ("", overview.overview),
    "memories": ("browse/", search.browse),
    "rules": ("rules/", rules.rules),
    "add_rule": ("rules/add/", rules.add_rule),
    "sessions": ("sessions/", sessions.session_list),
    "session": ("sessions/<slug:id>/", sessions.session),
    "review": ("review/", review.review),
    "timeline": ("timeline/", dates.timeline),
    "calendar": ("calendar/", dates.calendar_page),
    "graph": ("graph/", graphs.graph),
    "lab": ("lab/", lab.lab),
    "diary": ("entries/", reading.diary),
    "topics": ("topics/", reading.topics),
    "topic": ("topics/<slug:id>/", reading.topic),
    "volumes": ("volumes/", reading.volume_list),
    "volume": ("volumes/<slug:id>/", reading.volume),
    "self_knowledge": ("self-knowledge/", reading.self_knowledge),
    "settings": ("settings/", settings.settings),
    "identity": ("settings/identity/", settings.change_identity),
    "time_zone": ("settings/time-zone/", settings.change_zone),
    "maintenance": ("maintenance/", maintenance.maintenance),
}
# These routes perform an action, fill a field or download a file.
ACTIONS: dict[str, tuple[str, View]] = {
    "change_rule": ("rules/<str:id>/<slug:action>/", rules.change_rule),
    "names": ("offers/names/<slug:kind>/", offers.names),
    "pick": ("offers/memories/", offers.memories),
    "back_up": ("maintenance/backups/", maintenance.back_up),
    "backup": ("maintenance/backups/<str:name>", maintenance.download),
    "doctor": ("maintenance/doctor/", maintenance.doctor),
    "resume_sending": ("maintenance/resume-sending/", maintenance.resume_sending),
    "reindex": ("maintenance/reindex/", maintenance.reindex),
    "export": ("maintenance/export/", maintenance.export),
}

app_name = "console"
urlpatterns = [
    path(route, owner_only(view), name=name) for name, (route, view) in (PAGES | ACTIONS).items()
]
