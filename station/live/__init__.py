"""Looking and adjusting by hand: what the application shows, computed without Qt."""
