"""Reading the form of a HIT's page."""

import re
from html.parser import HTMLParser

_NAMES = re.compile(r"""name\s*=\s*["']?([^"'\s>]+)""")


def field_names(page: str) -> list[str]:
    """Whatever looks like a field's name, once each. This is far quicker than a `Form`."""
    return list(dict.fromkeys(_NAMES.findall(page)))


class Form(HTMLParser):
    """The inputs that a page's form would submit."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.names: set[str] = set()
        self.radios: dict[str, set[str]] = {}  # each group's values
        self._inside = False
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._inside |= tag == "form"
        given = dict(attrs)
        if tag == "input" and self._inside and (name := given.get("name")):
            self.names.add(name)
            if given.get("type") == "radio":
                self.radios.setdefault(name, set()).add(given.get("value") or "")

    def handle_endtag(self, tag: str) -> None:
        self._inside &= tag != "form"
