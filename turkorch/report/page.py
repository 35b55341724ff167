"""The report as one self-contained page."""

from pathlib import Path
from typing import Any

import jinja2

from turkorch.campaign.folder import Folder
from turkorch.campaign.settings import Settings
from turkorch.campaign.status import read_status
from turkorch.tables import replacing

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("turkorch.templates", ""), autoescape=True
)


def write_report(folder: Folder, settings: Settings, path: Path) -> dict[str, Any]:
    """Write the page, and return its figures as `report --json` prints them."""
    facts = read_status(folder, settings).as_dict() | {"title": settings.title}
    with replacing(path) as scratch:
        scratch.write_text(_TEMPLATES.get_template("report/page.html").render(facts), "utf-8")
    return facts
