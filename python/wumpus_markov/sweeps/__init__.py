"""Parameter sweeps over one log or many seeds, with their checkpoints and executors."""
