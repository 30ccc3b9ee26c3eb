"""The verbs, their results, and the drop-ins for scikit-learn."""
