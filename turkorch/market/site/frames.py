"""Showing a requester's page so that it can reach neither the site's cookies nor its pages."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from starlette.responses import HTMLResponse, Response

from turkorch.market.site.web import ASSETS, message

SUBMIT_PATH = "mturk/externalSubmit"

_SANDBOX = "allow-scripts allow-forms allow-modals allow-popups allow-popups-to-escape-sandbox"
_SCRIPT = f"<script>{(ASSETS / 'frame.js').read_text('utf-8')}</script>"
# With the quote that follows it in markup or a script. In a task's text, quotes are escaped.
_AMAZON = re.compile(rf"https://(www|workersandbox)\.mturk\.com/{SUBMIT_PATH}(?=[\"'])")
_AMAZONS_SCRIPT = re.compile(
    r"(https?:)?//s3\.amazonaws\.com/mturk-public/externalHIT_v1\.js(?=[\"'])"
)


@dataclass(frozen=True)
class Frame:
    url: str
    sandbox: str = _SANDBOX
    credentialless: bool = False


def external_frame(url: str, parameters: Mapping[str, str], site: str) -> Frame:
    """An ExternalQuestion keeps its own origin, and so its storage, unless that origin is ours."""
    parts = urlsplit(url)
    query = "&".join(filter(None, [parts.query, urlencode(parameters)]))
    ours = urlsplit(site)
    foreign = parts.netloc.lower() not in ("", ours.netloc.lower())
    sandbox = _SANDBOX + (" allow-same-origin" if foreign else "")
    # Cookies ignore ports, so another server on our host would be sent ours.
    return Frame(parts._replace(query=query).geturl(), sandbox, parts.hostname == ours.hostname)


def isolated_page(html: str, submit_to: str) -> Response:
    """An HTMLQuestion, aimed at us. The header sandboxes it even in a window of its own."""
    target = submit_to + SUBMIT_PATH
    html = _AMAZON.sub(target, html).replace(f'action="/{SUBMIT_PATH}"', f'action="{target}"')
    html = _AMAZONS_SCRIPT.sub("/static/externalHIT.js", html)
    policy = f"sandbox {_SANDBOX}; frame-ancestors 'self'"
    return HTMLResponse(html + _SCRIPT, headers={"content-security-policy": policy})


def receipt() -> Response:
    """The reply to a submitted form. It tells the page around the frame to move on."""
    return message("Submitted", "Thank you. Your answers are saved.", signal={"finished": True})


def image(content: bytes, content_type: str) -> Response:
    """A requester's file. It cannot run as a page, whatever it holds."""
    headers = {"cache-control": "private, max-age=86400", "content-security-policy": "sandbox"}
    return Response(content, media_type=content_type, headers=headers)
