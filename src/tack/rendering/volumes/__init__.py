"""Fields that glow and absorb light, sampled along rays through bricks of a grid."""
