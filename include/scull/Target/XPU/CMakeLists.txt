scull_passes(XPU)
