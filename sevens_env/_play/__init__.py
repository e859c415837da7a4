"""For people: advice, review, and a game against agents."""
