"""`follow`: one round on a run's pull requests. Their feedback becomes tasks, and the judged result is pushed.

The tasks are worked like any task list, by a run of their own that starts from the pull request's tip. So a person's
commits there are built on, every push is a fast-forward, and a sweep that was cut short does not wake up. A review that
fixes works its own tasks, since its branch may be a stranger's, and only a review knows not to trust that.
"""
