"""What the tester is told beyond the spec: values that the user gives, hints files, and a model's answers."""
