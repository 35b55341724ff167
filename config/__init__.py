"""Commented example campaigns."""
