"""Changes to reloptions, server settings and vacuum speed, with their audit trail, undo, expiry and policies."""
