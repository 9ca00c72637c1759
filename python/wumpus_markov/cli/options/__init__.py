"""The option groups and option types that several commands share."""
