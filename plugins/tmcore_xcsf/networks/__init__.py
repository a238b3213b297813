"""Neural networks that live in a rule's row, for conditions, actions and predictions alike."""
