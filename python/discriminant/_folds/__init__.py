"""The rows of any source, split into folds, and their out-of-fold results."""
