"""Upgrading a home that the last release has filled."""
