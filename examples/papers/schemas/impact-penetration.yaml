format: 1
title: Depth of penetration against impact velocity
# Make this true if the rows come from a simulation, as the paper's did.
simulated: false
target: depth
group: []
columns:
  velocity: {role: condition, unit: m/s, min: 0, max: 20000, required: true, aliases: [impact velocity]}
  depth: {role: measured, unit: mm, min: 0, max: 10000, aliases: [depth of penetration, penetration depth, DOP]}
