"""Stores diagnoses and snoozes, and loads the facts about tables that a diagnosis needs."""
