"""What each command does, from the folder to the result."""
