"""What every layer shares: errors, text, forks and versions."""
