"""The admin's pages for this app. Importing the modules registers them."""

from knowledge.admin import entities, facts, organising, tunnels

__all__ = ["entities", "facts", "organising", "tunnels"]
