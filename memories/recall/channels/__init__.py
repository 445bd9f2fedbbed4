"""The index scans that give candidates."""
