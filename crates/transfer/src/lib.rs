//! Import, backup, restore and check.
