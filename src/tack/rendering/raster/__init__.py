"""From shapes to pixels: samples, translucent fragments, light and shadow."""
