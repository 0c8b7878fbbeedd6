"""Vacuums and ANALYZEs, running and ended, with their estimates."""
