scull_passes(CommonTarget)
