"""The report's figures. No user's text is drawn in them."""
