"""Three ways to measure a shift, each blind where another sees."""
