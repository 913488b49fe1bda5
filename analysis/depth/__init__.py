"""Registration of measured depth, and dense depth guided by a colour image."""
