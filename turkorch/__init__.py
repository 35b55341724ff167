"""Get a data set labelled by a crowd, to a target error, for the least money."""

__version__ = "0.1.0"
