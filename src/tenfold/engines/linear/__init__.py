"""The fast engines for least squares, ridge, lasso and elastic net."""
