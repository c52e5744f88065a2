//! The operator's commands, as a client of the admin API.
