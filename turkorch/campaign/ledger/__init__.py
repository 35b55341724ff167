"""The record of all that a campaign intended, bought and paid."""
