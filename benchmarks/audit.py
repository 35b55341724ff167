"""How often simulated audits say "proven", honestly and by drawing again until they pass."""

import numpy as np

from turkorch.inference.answers import UNKNOWN
from turkorch.policy.audit import default_size, judge

AUDITS = 1000
LOOKS = 20
CASES = [(20_000, 0.03), (5000, 0.05), (20_000, 0.01), (500, 0.05)]


def proven_share(n_tasks, wrong, target, looks, audits=AUDITS, count_looks=True):
    """The share of campaigns with `wrong` bad labels in which any of the looks says proven."""
    rng = np.random.default_rng(n_tasks)
    labels = np.zeros(n_tasks, np.int32)
    truth = (np.arange(n_tasks) < wrong).astype(np.int32)
    counted = [look if count_looks else 0 for look in range(looks)]
    sizes = [default_size(n_tasks, target, look) for look in counted]

    def passes(look, size):
        audited = np.full(n_tasks, UNKNOWN, np.int32)
        sample = rng.choice(n_tasks, size, replace=False)
        audited[sample] = truth[sample]
        return judge(labels, audited, 2, target, look).overall.proven

    return np.mean([any(map(passes, counted, sizes)) for _ in range(audits)])


def main():
    print(
        f"| Tasks | Target | Size | False, one look | False, up to {LOOKS} looks "
        "| The same without the schedule | Proven at half the target |"
    )
    print("|---" * 7 + "|")
    for n_tasks, target in CASES:
        at_target = round(n_tasks * target)
        shares = [
            proven_share(n_tasks, at_target + 1, target, 1),
            proven_share(n_tasks, at_target + 1, target, LOOKS),
            proven_share(n_tasks, at_target + 1, target, LOOKS, count_looks=False),
            proven_share(n_tasks, at_target // 2, target, 1),
        ]
        cells = " | ".join(f"{share:.1%}" for share in shares)
        print(f"| {n_tasks:,} | {target:.0%} | {default_size(n_tasks, target):,} | {cells} |")


if __name__ == "__main__":
    main()
