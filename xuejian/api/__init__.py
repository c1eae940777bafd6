"""The HTTP API under /api/v1/, and the page on which the office manages its tokens."""
