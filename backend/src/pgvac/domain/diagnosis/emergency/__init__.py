"""The way out of a wraparound emergency: release the xmin horizon, freeze the oldest relations, then vacuum them."""
