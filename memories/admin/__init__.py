from memories.admin import drawers, jobs, sources, wings

__all__ = ["drawers", "jobs", "sources", "wings"]
