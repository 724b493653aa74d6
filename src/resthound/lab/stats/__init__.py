"""Statistics for comparing testers and grouping strategies."""
