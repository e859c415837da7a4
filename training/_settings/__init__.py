"""From what a user wrote to a plan: the full settings of each stage."""
