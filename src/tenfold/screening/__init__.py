"""What in a table would fool its user, found without fitting a model."""
