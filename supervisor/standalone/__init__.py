"""Work outside any run."""
