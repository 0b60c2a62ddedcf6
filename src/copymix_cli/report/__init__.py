"""What the report shows of a fit, laid out once for both the page and the figures."""
