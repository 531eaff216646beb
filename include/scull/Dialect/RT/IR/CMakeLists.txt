scull_dialect(RT rt)
