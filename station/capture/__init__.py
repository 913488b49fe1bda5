"""From a request to a stored take."""
