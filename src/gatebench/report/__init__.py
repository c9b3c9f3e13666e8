"""Reports: view models computed from result files, and the templates that show them."""
