"""A workload's tables: read, checked, stored as Parquet and hashed."""
