"""Finding the weights with the least loss. Read row_losses.py, problem.py and newton.py."""
