"""Simulated crowds, at work on the market or in memory."""
