"""Nikon bodies, tethered through libgphoto2."""
