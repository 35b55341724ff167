from tests.support.campaigns import live_world, world

__all__ = ["live_world", "world"]
