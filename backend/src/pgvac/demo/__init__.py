"""A throwaway server under a real, bounded workload."""
