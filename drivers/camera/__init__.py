"""Nikon, Canon EOS and Sony Alpha bodies, tethered through libgphoto2."""
