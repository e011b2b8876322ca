"""What a kernel is, and blocks of it."""
