"""Where a project's time and variants go, from the records of its builds."""
