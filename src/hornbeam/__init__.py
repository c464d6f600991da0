"""Exact, readable decision trees and confusion matrices."""
