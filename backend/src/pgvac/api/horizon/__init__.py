"""The xmin horizon and lock chains: what stands in vacuum's way, and clearing it."""
