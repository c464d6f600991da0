"""From what users hold (arrays, frames, lists) to the views that the core reads."""
