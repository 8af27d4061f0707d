"""One re-plan of all the rest of a day, with vehicles out and tasks that may be dropped."""
