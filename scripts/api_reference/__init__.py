"""The parts of scripts/generate_reference.py."""
