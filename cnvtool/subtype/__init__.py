"""B-scan in, CNV subtype out."""
