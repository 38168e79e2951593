"""The rules: contract, comparison, findings, scores, verdict and lessons. Nothing here does I/O."""
