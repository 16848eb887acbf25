"""The Bayesian CNN: a class, a probability and an uncertainty for every clip."""
