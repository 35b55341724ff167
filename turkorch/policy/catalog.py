"""The policies by name."""

from turkorch.policy.decisions import Policy
from turkorch.policy.doubling import doubling
from turkorch.policy.fixed import fixed

POLICIES: dict[str, Policy] = {"doubling": doubling, "fixed": fixed}
