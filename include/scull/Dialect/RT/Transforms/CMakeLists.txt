scull_passes(RT)
