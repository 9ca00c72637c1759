"""A submission that defines no agent."""
