"""What may happen on the market, with no word about HTTP. Each rule works on open `Books`."""
