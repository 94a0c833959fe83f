"""The fused CPU engine: one compiled kernel for each family, which keeps a tile's activations in the cache."""
