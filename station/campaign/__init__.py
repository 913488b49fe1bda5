"""A dataset's scenes over time: the rules, their status, and publishing."""
