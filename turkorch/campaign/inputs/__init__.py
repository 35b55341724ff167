"""The user's files, checked before any money is committed."""
