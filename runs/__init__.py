"""First opinions: source, claims, plan, execution, observation, manifest."""
