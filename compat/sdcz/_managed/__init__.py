"""The hand-written part of sdcz.managedcuda."""
