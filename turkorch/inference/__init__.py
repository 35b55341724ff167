"""Answers in, labels and worker estimates out. No I/O."""
