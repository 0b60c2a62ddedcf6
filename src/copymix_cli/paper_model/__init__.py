"""The driver of the published CopyMix model. Its variational updates are in `model.variational`."""
