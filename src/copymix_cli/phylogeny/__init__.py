"""The clone tree, by maximum parsimony over gains, losses, SNVs and WGDs. docs/tree.md explains the method."""
