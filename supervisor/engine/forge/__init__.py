"""The far side of a delivery: remotes, GitHub through gh, and GitLab through push options."""
