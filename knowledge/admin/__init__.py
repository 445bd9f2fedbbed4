from knowledge.admin import conflicts, entities, facts, organising, tunnels

__all__ = ["conflicts", "entities", "facts", "organising", "tunnels"]
