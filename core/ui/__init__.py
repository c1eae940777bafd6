"""Parts that pages share: tables, charts and downloads."""
