"""Use cases that the API, the command line and the loops share."""
