"""The network families, with their losses and update rules, as pure functions of arrays."""
