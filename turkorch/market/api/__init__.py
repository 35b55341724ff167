"""The Requester API: the wire format over the rules."""
