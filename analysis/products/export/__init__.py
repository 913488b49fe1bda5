"""The ground truth as a dataset to publish, readable without this software."""
