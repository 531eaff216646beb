scull_passes(Planner)
