"""Having the extraction role draw facts, preferences, commitments and entities from drawers."""
