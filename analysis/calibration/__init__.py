"""Camera geometry, colour, noise and cross-polarization, from arrays and from files."""
