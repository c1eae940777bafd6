"""Loading and managing people and classes, invitations, and signing in."""
