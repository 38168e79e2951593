"""For each check, the shape of its evidence and the comparison of base and head that turns it into findings."""
