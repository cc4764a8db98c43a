"""Fields that glow and absorb light, or are projected, along rays through bricks of a grid."""
