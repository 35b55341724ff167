"""Jinja templates: HIT pages, the worker site and the report."""
