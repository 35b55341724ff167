"""A campaign's settings, its ledger, and the loop that runs it."""
