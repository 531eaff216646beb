scull_dialect(Plan plan)
