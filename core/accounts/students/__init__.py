"""Student sign-in. It shares no account, cookie or session with staff sign-in."""
