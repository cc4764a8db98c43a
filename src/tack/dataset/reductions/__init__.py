"""What integrals, statistics and histograms share."""
