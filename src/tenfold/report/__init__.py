"""From a summary to the terminal or JSON."""
