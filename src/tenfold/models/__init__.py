"""Named models, with the preprocessing that a table needs."""
