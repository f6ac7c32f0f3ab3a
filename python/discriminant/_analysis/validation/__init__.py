"""Results from rows that were held out of the fit."""
