"""What blocks vacuum: holders of the xmin horizon and lock chains, and the actions that clear them."""
