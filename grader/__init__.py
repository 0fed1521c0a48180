"""Second opinions: rerun somebody's recipe, and sign agreement or dissent."""
