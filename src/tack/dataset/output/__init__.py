"""Building a filter's output: choosing and assembling cells, and mapping fields onto them."""
