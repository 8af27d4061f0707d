"""The words and the page for a day that was planned again."""
