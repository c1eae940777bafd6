"""The home page's figures for each role. They come from the queries of the pages they link to."""
