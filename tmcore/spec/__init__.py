"""Team specs: from YAML text, through overrides, to a checked plan."""
