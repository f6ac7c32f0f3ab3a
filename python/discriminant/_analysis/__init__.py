"""Functions that take an estimator or rows: validation, tuning, the report and plots."""
