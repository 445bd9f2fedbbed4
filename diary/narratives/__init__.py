"""What the summary role writes: summaries, volume prose, daily diaries and portraits."""
