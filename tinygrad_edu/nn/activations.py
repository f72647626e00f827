from .init import ACTIVATIONS as ACTIVATIONS
