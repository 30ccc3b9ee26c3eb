"""From scores to estimates and intervals."""
