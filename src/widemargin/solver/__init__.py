"""The one dual QP solver. It knows no labels, folds or files."""
