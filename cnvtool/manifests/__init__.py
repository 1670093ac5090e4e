"""Spreadsheets and class folders that list scans and their labels."""
