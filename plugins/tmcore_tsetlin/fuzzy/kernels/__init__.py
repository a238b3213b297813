"""The kernels of the Fuzzy-Pattern machine. They check no bounds."""
