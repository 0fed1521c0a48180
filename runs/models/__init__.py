"""The gateway for every use of a model, and the steps in which one proposes and code decides."""
