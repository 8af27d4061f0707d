"""Learning linear prices through an oracle. Nothing here knows of vehicles."""
