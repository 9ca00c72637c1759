"""Experiments that evaluate models: comparison, feature importance, ablation and imitation."""
