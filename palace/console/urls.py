from django.urls import path

from palace.console import browsing, dates, graphs, lab, overview, reading, review, upkeep
from palace.console.pages import View, for_the_owner

PAGES: dict[str, tuple[str, View]] = {
    "overview": ("", overview.overview),
    "memories": ("browse/", browsing.browse),
    "review": ("review/", review.review),
    "timeline": ("timeline/", dates.timeline),
    "calendar": ("calendar/", dates.month),
    "graph": ("graph/", graphs.graph),
    "lab": ("lab/", lab.lab),
    "diary": ("entries/", reading.diary),
    "topics": ("topics/", reading.topics),
    "topic": ("topics/<slug:id>/", reading.topic),
    "volumes": ("volumes/", reading.shelf),
    "volume": ("volumes/<slug:id>/", reading.volume),
    "self_knowledge": ("self-knowledge/", reading.self_knowledge),
    "settings": ("settings/", upkeep.settings),
    "maintenance": ("maintenance/", upkeep.maintenance),
    "reindex": ("maintenance/reindex/", upkeep.reindex),
    "export": ("maintenance/export/", upkeep.export),
}

app_name = "console"
urlpatterns = [path(route, for_the_owner(view), name=name) for name, (route, view) in PAGES.items()]
