"""The compiled trial loop, and the population that it works on."""
