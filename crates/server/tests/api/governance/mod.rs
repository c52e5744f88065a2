//! The governance plane: tenants, budgets, keys, lists, audit and the operator's surface.
