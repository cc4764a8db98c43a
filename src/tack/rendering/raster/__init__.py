"""From primitives to pixels: samples, translucent fragments, light and shadow."""
