scull_passes(Scull)
