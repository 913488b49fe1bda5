"""Functions over arrays and datasets. Nothing here loads Qt or a hardware library."""
