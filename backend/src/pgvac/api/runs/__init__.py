"""Routes for running and ended vacuums, their timeline and export, and server logs."""
