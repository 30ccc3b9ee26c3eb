"""The fast engines for DecisionTreeClassifier and RandomForestClassifier."""
