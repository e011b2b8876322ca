"""Cross-validated searches that share kernel work and warm starts."""
