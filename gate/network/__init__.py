"""What a command may connect to, and the proxy that carries those connections out of its private network."""
