"""Decide, post, collect, pay."""
