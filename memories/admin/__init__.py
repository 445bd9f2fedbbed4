from memories.admin import audit, drawers, jobs, roles, sources, watches, wings

__all__ = ["audit", "drawers", "jobs", "roles", "sources", "watches", "wings"]
