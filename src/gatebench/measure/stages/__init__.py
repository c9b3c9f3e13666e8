"""The jobs that every dataset goes through: load, gate, measure, result."""
