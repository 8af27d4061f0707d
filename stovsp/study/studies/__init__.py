"""Study files: their sweeps, how they are run, and what each step buys."""
