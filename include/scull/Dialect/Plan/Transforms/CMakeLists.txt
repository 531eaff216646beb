scull_passes(Plan)
