"""Notifications, their deliveries, and the SMTP client that sends them."""
