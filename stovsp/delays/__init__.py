"""Own and knock-on delay, and the models that draw scenarios."""
