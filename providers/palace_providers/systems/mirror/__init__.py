"""The git mirror: a readable copy of the curated records, which Palace never reads back."""
