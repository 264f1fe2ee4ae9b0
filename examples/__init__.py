"""Programs written against the old names, as a user would write them."""
