"""What the suites share: errors, files, fingerprints, workers and statistics."""
