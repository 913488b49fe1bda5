"""Running work beside the caller: on threads, in child processes or on a cluster."""
