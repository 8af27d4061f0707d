"""What is said of drivers' duties."""
