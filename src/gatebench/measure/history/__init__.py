"""The result file, the folder that keeps every one, and merging them."""
