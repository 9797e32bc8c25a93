"""Standard errors from the curvature of a log-likelihood."""
