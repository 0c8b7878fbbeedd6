"""The check before a server is started with other binaries of its major version."""
