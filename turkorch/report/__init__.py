"""What a campaign's accuracy cost."""
