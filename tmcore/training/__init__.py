"""From a checked plan to fitted members and a fitted combiner."""
