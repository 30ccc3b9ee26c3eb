"""A summary's plots, each of which draws on any Matplotlib axes."""
