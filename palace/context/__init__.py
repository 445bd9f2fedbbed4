"""Memory as an agent receives it: briefings, recaps and search results, within a token budget."""
