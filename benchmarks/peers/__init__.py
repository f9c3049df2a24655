"""Socrates-Mol beside LiteLLM, Curator, lm-deluge, Chemprop and RDKit, as ratios within one run."""
