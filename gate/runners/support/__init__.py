"""The protocol that runners follow, and what several of them share."""
