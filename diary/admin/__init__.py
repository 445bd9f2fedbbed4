from diary.admin import narratives, self_knowledge, work

__all__ = ["narratives", "self_knowledge", "work"]
