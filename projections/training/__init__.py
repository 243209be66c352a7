"""What training steps show, beside their rollouts and the evaluations of their checkpoints."""
