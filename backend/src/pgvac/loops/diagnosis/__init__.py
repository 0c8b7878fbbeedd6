"""The loop that keeps each server's diagnosis current."""
