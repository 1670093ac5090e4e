"""Many inputs: listing them, running them in order, and resuming."""
