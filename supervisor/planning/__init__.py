"""From flags and config files to an opened run."""
