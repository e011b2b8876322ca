"""The whole job: train, evaluate and save."""
