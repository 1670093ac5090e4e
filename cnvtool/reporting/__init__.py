"""Results as tables, files, pictures and pages."""
