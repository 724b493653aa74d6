"""Takes in log records: from files, pipes, a command's output and OTLP."""
