//! Random histories and the model that judges them. The server's simulator includes this module too.

pub mod histories;
pub mod model;
pub mod terms;
pub mod wire;
