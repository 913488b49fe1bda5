"""The operator's application."""
