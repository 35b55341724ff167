"""A stand-in for Prolific on loopback, and simulated participants."""
