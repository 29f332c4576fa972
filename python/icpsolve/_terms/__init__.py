"""Terms that are built with Python's operators, and their two translations.

`node` is the graph, and `array` gives it NumPy's interface. `hys` writes a graph as a formula, which the
command line can solve and check too. `problem` adds it to a solver that is kept between queries.
"""
