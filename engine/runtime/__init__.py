"""Plumbing: threads, the cluster, compiled kernels, and files that are written safely."""
