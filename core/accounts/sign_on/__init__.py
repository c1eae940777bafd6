"""Single sign-on by CAS and OpenID Connect, for staff and students."""
