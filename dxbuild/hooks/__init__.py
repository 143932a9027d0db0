"""The plugin interface: the hooks, what they receive, and how plugins are loaded and called."""
