"""Files to typed scans."""
