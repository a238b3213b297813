"""Find the installed components, check what they offer, and build them by name."""
