"""What the user should see before buying more than the pilot."""

from turkorch.campaign.folder import Folder
from turkorch.campaign.results.labels import infer_results, read_comments
from turkorch.campaign.results.status import read_status
from turkorch.campaign.settings.model import Settings

SHOWN = 10


def review_pilot(folder: Folder, settings: Settings) -> str:
    with folder.ledger() as ledger:
        confused = infer_results(folder, settings, ledger).confused_classes()
        comments = read_comments(ledger)
    pay = read_status(folder, settings).hourly_pay
    return "\n".join(
        [
            "The pilot is done, and the campaign is paused for you to look at it.",
            "Confused classes:" if confused else "No classes were confused.",
            *(
                f"  {label!r} was answered as {other!r} {count:,} times ({share:.0%})"
                for label, other, count, share in confused[:SHOWN]
            ),
            f"Workers' comments ({len(comments)}):" if comments else "There are no comments.",
            *(f"  {worker}: {comment!r}" for worker, comment in comments[:SHOWN]),
            f"Measured pay: {pay} an hour." if pay else "Pay has not been measured.",
            "Reword the instructions or change the reward if need be, then run again.",
        ]
    )
