scull_passes(CPU)
