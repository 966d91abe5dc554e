"""What methods return, and how each kind of answer is scored against the truth."""
