"""What scenarios, methods and the runner agree on."""
