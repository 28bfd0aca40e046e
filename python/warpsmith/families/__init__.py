"""For each family of the library, finds its computations in a graph and writes the members that do them."""
