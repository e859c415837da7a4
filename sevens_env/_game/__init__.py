"""One match in plain Python: `Game`, its records, and positions that people type."""
