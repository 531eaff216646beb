scull_passes(Conversion)
