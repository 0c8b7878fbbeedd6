"""What pgvac needs from outside: encryption, password hashing, single sign-on and the receivers of alerts."""
