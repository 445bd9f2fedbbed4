"""A reader for each format of document and media. They run in a process of their own, without
Django, and each is imported only when a file needs it."""
