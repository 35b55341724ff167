"""Our own server for the Requester API: the mock, and a real marketplace."""
