//! Who is calling. Each handler begins with one of these extractors, which exist only once access
//! is granted.

mod callers;
mod credentials;
mod imported;
pub(crate) mod may;
pub(crate) mod sessions;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
pub(crate) use callers::{Admin, AdminOrKey, Anyone, KeyHolder, Scraper, SignedIn, Spender};
pub(crate) use credentials::{Credentials, unknown_key};

/// 192 random bits as 32 characters.
pub fn random_secret() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 24]>())
}
