"""An evaluation on small repositories with known answers. The cases are model-written and model-labelled."""
