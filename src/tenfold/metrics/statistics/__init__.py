"""Named statistics, computed from how many times each row was drawn."""
