"""All that is printed for people: messages, progress and results."""
