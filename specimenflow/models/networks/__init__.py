"""Neural networks: one builder, its trainers, and the published recipes as settings over them."""
