"""The site on which people do the market's HITs."""
