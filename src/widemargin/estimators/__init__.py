"""The scikit-learn faces: validate, call down, set attributes."""
