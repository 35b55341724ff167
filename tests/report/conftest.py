from tests.support.browser import browser
from tests.support.campaigns import world

__all__ = ["browser", "world"]
