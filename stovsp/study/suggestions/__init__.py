"""Changes to today's blocks that can be taken one by one."""
