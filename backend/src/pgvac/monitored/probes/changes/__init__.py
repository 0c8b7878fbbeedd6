"""Changes to reloptions, server settings and a vacuum's speed: their audit trail, expiry, undo and policies."""
