"""A sample, its verdict and its run's header, and how loose input becomes them."""
