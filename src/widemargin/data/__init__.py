"""From files and frames to rows of features: readers, columns, scaling, labels, examples."""
