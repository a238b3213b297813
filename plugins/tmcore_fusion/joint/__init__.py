"""The combiner that refits the weights of all the members' rules together."""
