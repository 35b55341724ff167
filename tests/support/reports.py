"""Reading a campaign's report, and campaigns that reach a state quickly."""

import json
from html.parser import HTMLParser

from tests.support.campaigns import read_csv, truth, write_csv, write_settings, write_tasks
from turkorch import Campaign


class Report(HTMLParser):
    """A fresh report: its figures, the words on its page, and the page's elements."""

    def __init__(self, campaign):
        super().__init__()
        self.facts = json.loads(json.dumps(campaign.report(), allow_nan=False))
        self.path = campaign.output("report.html")
        self.elements, self._pieces = [], []
        self.feed(self.path.read_text("utf-8"))
        self.words = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self._pieces.append(data)

    def attributes(self, name):
        return [attributes[name] for _, attributes in self.elements if name in attributes]


def simulated(directory, tasks, **settings):
    write_settings(directory, **settings)
    write_tasks(directory, tasks)
    campaign = Campaign.open(directory)
    campaign.run()
    return campaign


def imported(world, tasks, answers, **settings):
    """A campaign that begins with answers, as (task, worker, label), and buys none."""
    write_csv(world.directory / "tasks.csv", tasks)
    rows = [dict(zip(("task", "worker", "label"), row, strict=True)) for row in answers]
    write_csv(world.directory / "answers.csv", rows)
    world.configure(redundancy=1, answers="answers.csv", **settings)
    world.step()
    return world.campaign


def audit(campaign, mistakes=0, **options):
    """Audit labels that are all right, as if some were wrong."""
    campaign.audit(**options)
    rows = read_csv(campaign.output("audit.csv"))
    for number, row in enumerate(rows):
        row["label"] = truth(f"t{int(row['id'][1:]) + (number < mistakes)}")
    write_csv(campaign.output("audit.csv"), rows)
    campaign.audit()
