"""The fast engine for KNeighborsClassifier."""
