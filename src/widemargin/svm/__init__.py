"""Each SVM as a reduction to the solver's QP; many classes; probabilities."""
