"""How far a model can be trusted, in words and as parts of a study's page."""
