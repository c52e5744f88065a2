//! The web console, as a client of the admin API.
