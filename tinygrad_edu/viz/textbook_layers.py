from ..symbolic.layers import Layers as TextbookLayers

__all__ = ["TextbookLayers"]
