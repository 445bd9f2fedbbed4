"""Commands that measure Palace. docs/benchmarks.md has their methods and results."""
