"""Fitted members in new teams: composing, libraries, and the search for the best team."""
