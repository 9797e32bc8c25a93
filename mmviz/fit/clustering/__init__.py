"""What the clustering methods share: the points, their partition, and good starts."""
