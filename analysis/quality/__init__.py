"""Checks of a scene's own photometry and geometry."""
