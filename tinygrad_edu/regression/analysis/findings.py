from .analysed_table import Analysis as Analysis
