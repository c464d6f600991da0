"""Showing a model to people."""
