"""Change in a lesion across visits."""
