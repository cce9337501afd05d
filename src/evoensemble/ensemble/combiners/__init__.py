"""From the members' outputs to one answer."""
