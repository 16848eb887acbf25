"""The pretrained pairs of towers in torch, with their audio front ends."""
