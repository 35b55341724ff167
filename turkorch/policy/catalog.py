"""The policies by name."""

from turkorch.policy.decisions import Policy
from turkorch.policy.doubling import doubling
from turkorch.policy.fixed import fixed
from turkorch.policy.targeted import targeted

POLICIES: dict[str, Policy] = {"targeted": targeted, "doubling": doubling, "fixed": fixed}
