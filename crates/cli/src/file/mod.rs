//! Budgets as code. A file is read (`source`, `wanted`) and compared with the server (`existing`,
//! `plan`); only when neither has found a problem is anything sent (`apply`).

mod apply;
mod existing;
mod export;
mod item;
mod plan;
mod removal;
mod send;
mod source;
mod wanted;
mod wire;

pub use apply::Options as ApplyOptions;
pub use export::Options as ExportOptions;
