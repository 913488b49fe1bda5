"""The default method: a small network, trained on procedural pictures alone."""
