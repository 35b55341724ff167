"""What `campaign.toml` says."""
