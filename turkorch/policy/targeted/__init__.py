"""The default policy: learn the crowd, then buy for uncertain tasks from the better workers."""

from turkorch.policy.targeted.decide import targeted

__all__ = ["targeted"]
