"""Trees that other libraries trained."""
