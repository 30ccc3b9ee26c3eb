"""The fast engine for DecisionTreeClassifier."""
