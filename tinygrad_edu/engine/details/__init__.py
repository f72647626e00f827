"""What makes the engine safe and convenient. None of it is needed to see how backprop works.

A table in docs/engine.md says which question each file answers.
"""
