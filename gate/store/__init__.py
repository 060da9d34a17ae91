"""What is kept on disk: a run's folder, its journal, and the memory between runs."""
