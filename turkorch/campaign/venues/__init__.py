"""The marketplaces that a campaign can run on."""
