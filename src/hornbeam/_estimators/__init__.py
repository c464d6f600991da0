"""The scikit-learn estimators. Importing these imports scikit-learn."""
