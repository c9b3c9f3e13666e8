"""What is right: comparing rows, asking the referees, and finding ambiguous queries."""
