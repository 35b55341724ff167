"""The answers so far in, what to buy or why to stop out. No I/O and no clock."""
