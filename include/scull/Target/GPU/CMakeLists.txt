scull_passes(GPU)
