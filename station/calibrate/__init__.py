"""`station calibrate` as plain functions: from files, or with the devices and an operator.

Each takes the dataset's lock, stores its result in the current setup, and keeps the frames that it shot.
"""
