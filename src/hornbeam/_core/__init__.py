"""The compiled bindings. Nothing here is public."""
