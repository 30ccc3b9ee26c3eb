"""From predictions to scores, a batch at a time."""
