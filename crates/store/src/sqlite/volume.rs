use std::io;
use std::path::Path;

pub(super) const MIB: u64 = 1 << 20;

/// The filesystem that holds a folder, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Volume {
    pub size: u64,
    pub free: u64,
}

impl Volume {
    pub fn of(folder: &Path) -> io::Result<Self> {
        let stats = rustix::fs::statvfs(folder)?;
        let bytes = |blocks: u64| blocks.saturating_mul(stats.f_frsize);
        Ok(match stats.f_blocks {
            // Some network and FUSE filesystems give no figures.
            0 => Self { size: u64::MAX, free: u64::MAX },
            blocks => Self { size: bytes(blocks), free: bytes(stats.f_bavail) },
        })
    }

    /// What the log is cut back to when it starts over.
    pub fn longest_log(self) -> u64 {
        (self.size / 8).min(64 * MIB)
    }
}
