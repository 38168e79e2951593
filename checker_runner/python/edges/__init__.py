"""The steps of the `edge_inputs` check. A case is a few lines of Python and its imports; nothing is pickled."""
