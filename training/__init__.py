"""Makes the default decomposition's network from procedural pictures alone: `python -m training FOLDER`."""
