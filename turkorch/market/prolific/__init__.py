"""Recruiting and paying through Prolific: the market's open HITs become places in studies."""
