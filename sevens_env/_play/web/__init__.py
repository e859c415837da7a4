"""The table and the review in a browser. The rules stay here: a page shows what it is sent."""
