"""The methods that the ReFL paper compares itself with, on the same runtime. A higher score means wrong."""
