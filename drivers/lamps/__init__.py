"""Lamps that are switched or dimmed: by relays, over DMX, by the lab's own program, or by hand."""
