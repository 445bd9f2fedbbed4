"""One reader for each format. A reader takes a file and gives text or turns; it stores nothing."""
