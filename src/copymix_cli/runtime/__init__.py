"""Parallel execution, resource limits, signal handling and JIT compilation."""
