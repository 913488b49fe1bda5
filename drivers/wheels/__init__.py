"""Filter wheels on serial ports, and wheels turned by hand."""
