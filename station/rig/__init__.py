"""From the settings to opened devices that reach a state and confirm it."""
