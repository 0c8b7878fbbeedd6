"""What a cluster needs from the binaries that run it."""
