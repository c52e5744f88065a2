//! Enforced policies, allowances and usage.
