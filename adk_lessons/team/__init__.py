"""A team at rest: who may hand work to whom, who goes next, and the map."""
