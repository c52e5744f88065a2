use std::fmt::{self, Display, Formatter};

use cyclesd_protocol::ApiError;

/// How much more the store can take, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Room {
    Enough,
    /// Below the floor. What is left is for settling the spend that was already granted.
    Low,
    /// Below half the floor. What is left is for work of a bounded size.
    Last,
}

/// In words for the operator.
impl Display for Room {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Enough => "free disk space is above the floor",
            Self::Low => "free disk space is below the floor, so new spend is refused",
            Self::Last => {
                "free disk space is below half the floor, so new spend and direct events are refused"
            }
        })
    }
}

impl Room {
    pub fn require(self, needed: Self) -> Result<(), ApiError> {
        if self > needed {
            Err(ApiError::unavailable("The server's disk is nearly full"))
        } else {
            Ok(())
        }
    }
}
