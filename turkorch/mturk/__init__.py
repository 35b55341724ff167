"""The Requester API: its client, its XML and its fees."""
