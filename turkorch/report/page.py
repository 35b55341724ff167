"""The report as one self-contained page."""

import base64
import io
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image, ImageOps

from turkorch.campaign.folder import Folder
from turkorch.campaign.inputs.images import BROWSER_FORMATS
from turkorch.campaign.settings.model import Settings
from turkorch.files import replacing
from turkorch.report.facts import gather_facts
from turkorch.report.plots import draw_plots

THUMBNAIL = (192, 192)


def write_report(folder: Folder, settings: Settings, path: Path) -> dict[str, Any]:
    """Write the page, and return its figures as `report --json` prints them."""
    facts = gather_facts(folder, settings)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("turkorch.templates", "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "percent": _percent,
        "decimal": Decimal,
        "amount": lambda amount: f"{Decimal(amount):,.2f}",
        "thumbnail": partial(_thumbnail, (folder.directory / settings.tasks).parent),
    }
    names = {worker["id"]: worker["name"] for worker in facts["worker_table"]}
    page = templates.get_template("page.html").render(
        facts,
        names=names,
        plots=draw_plots(facts),
        written=datetime.now(UTC),
        dry_run=folder.dry_run,
    )
    with replacing(path) as scratch:
        scratch.write_text(page, "utf-8")
    return facts


def _percent(share: float, decimals: int = 1) -> str:
    """A small share is never shown as none."""
    least = 10.0**-decimals / 100
    return f"<{least:.{decimals}%}" if 0 < share < least else f"{share:.{decimals}%}"


def _thumbnail(directory: Path, image: str) -> str | None:
    """A data address for a task's image. None for one on the web, or a file that has gone."""
    small = io.BytesIO()
    try:
        with Image.open(directory / image.replace("\\", "/"), formats=BROWSER_FORMATS) as picture:
            picture.thumbnail(THUMBNAIL)
            ImageOps.exif_transpose(picture).convert("RGBA").save(small, "WEBP")
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return "data:image/webp;base64," + base64.b64encode(small.getvalue()).decode()
