"""Call the plugins of one step, in the main process or in workers, and sum up what they ask for."""
