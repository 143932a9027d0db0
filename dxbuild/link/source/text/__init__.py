"""One library's preprocessed text: its declarations by name, and what each refers to."""
