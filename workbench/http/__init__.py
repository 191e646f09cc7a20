"""What every request passes through: middleware, probes and error pages."""
