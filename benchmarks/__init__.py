"""Measurements of turkorch. Run each as `python -m benchmarks.<name>`."""
