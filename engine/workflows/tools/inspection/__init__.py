"""`biastui inspect`: what a file holds, where each fact came from, and anything suspicious."""
