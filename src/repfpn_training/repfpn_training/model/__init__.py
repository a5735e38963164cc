"""The network, a file for each part of the paper's Figure 2."""
