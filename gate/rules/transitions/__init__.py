"""How each kind of event changes the state, by topic. Only `fold.py` calls these."""
