"""Fitted models as plain arrays, and how each predicts."""
