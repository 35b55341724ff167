"""Other platforms' exports, read as answers."""

from turkorch.formats.collected import Collected, read_answers
from turkorch.formats.gold import read_gold

__all__ = ["Collected", "read_answers", "read_gold"]
