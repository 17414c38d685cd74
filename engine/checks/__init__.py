"""The physics checks that `biastui verify` and the tests both run."""
