"""Changes to today's blocks, each of which may be taken or left."""
