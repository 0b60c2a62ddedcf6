"""The inference engine. It sees arrays only."""
