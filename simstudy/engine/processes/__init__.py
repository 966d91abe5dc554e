"""The life of a worker process: starting it, keeping it warm between runs, and ending it."""
