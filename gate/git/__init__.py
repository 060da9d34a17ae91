"""The user's repository, the run's branch, and working trees."""
