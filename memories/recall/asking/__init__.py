"""What a query asks: its question, exact cues, dates and people."""
