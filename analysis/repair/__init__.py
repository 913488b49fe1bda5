"""Measuring what a real rig did to the shots (movement, drift, glare), so that it can be undone."""
