"""What makes the engine safe and convenient. None of it is needed to see how backprop works.

The last section of docs/engine.md says which question each file answers.
"""
