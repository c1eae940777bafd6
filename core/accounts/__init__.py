"""Signing in, invitations, password links and the first administrator."""
