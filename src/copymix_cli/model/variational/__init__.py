"""Variational inference for the published CopyMix model. The default model reuses its profile updates to call bins.

Equation numbers refer to Safinianaini et al. (2024). docs/model.md lists the departures from the printed equations.
"""
