"""What runs in the application's worker processes. Nothing here imports Qt."""
