"""The classical tables, and stepwise selection."""
