"""The HTTP interface: a folder for each capability, and in it a file for each resource, with its schemas."""
