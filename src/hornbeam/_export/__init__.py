"""A model as source code for another language. Each export answers as the core's scorer does."""
