"""The fast engine for KNeighborsClassifier and KNeighborsRegressor."""
