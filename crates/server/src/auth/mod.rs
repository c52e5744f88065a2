//! Who is calling. Each handler begins with one of these extractors, which exist only once access
//! is granted.

mod callers;
pub(crate) mod may;
pub(crate) mod sessions;

pub(crate) use callers::{Admin, AdminOrKey, Anyone, KeyHolder, Scraper, SignedIn, Spender};
