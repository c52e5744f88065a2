//! How much the database can still grow, held against a floor.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::ballast::Ballast;
use super::file::{self, DATABASE_FILE, LOG_FILE};
use super::volume::{MIB, Volume};
use crate::{OpenError, Room};

pub(super) struct Disk {
    folder: PathBuf,
    /// Counts pages without waiting for the writer or for a reading thread.
    counter: Connection,
    ballast: Ballast,
    pub floor: u64,
    room: Room,
    is_measured: bool,
}

impl Disk {
    pub fn watch(folder: &Path, volume: Volume, ballast: Ballast) -> Result<Self, OpenError> {
        Ok(Self {
            folder: folder.into(),
            counter: file::open_another(folder)?,
            ballast,
            floor: (volume.size / 4).min(256 * MIB),
            room: Room::Enough,
            is_measured: true,
        })
    }

    /// Also gives up the ballast, or takes it back, as the free space demands.
    pub fn room(&mut self) -> Room {
        let left = self.left();
        if let (true, Err(error)) = (std::mem::replace(&mut self.is_measured, left.is_ok()), &left)
        {
            tracing::error!(%error, "cannot measure the free space on the disk");
        }
        let Ok(left) = left else { return self.room };
        let room = judge(left, self.floor, self.room);
        if room != self.room {
            self.room = room;
            let (left_mib, floor_mib) = (left / MIB, self.floor / MIB);
            match room {
                Room::Enough => tracing::info!(left_mib, floor_mib, "{room}"),
                Room::Low | Room::Last => tracing::error!(left_mib, floor_mib, "{room}"),
            }
        }
        room
    }

    /// Exact near the floor, and a cheap lower bound far above it.
    fn left(&mut self) -> io::Result<u64> {
        let length = |name| fs::metadata(self.folder.join(name)).map(|file| file.len());
        let free = Volume::of(&self.folder)?.free;
        let owed_to_ballast = self.ballast.adjust(free);
        let at_least = free.saturating_sub(owed_to_ballast + length(LOG_FILE)?);
        if at_least / 2 > self.floor {
            return Ok(at_least);
        }
        // The pages in use are more than the file holds while the log owes it some, and fewer
        // once retention has freed some.
        let in_use = self.counter.query_row(
            "SELECT (page_count - freelist_count) * page_size
             FROM pragma_page_count, pragma_freelist_count, pragma_page_size",
            [],
            |row| row.get::<_, i64>(0),
        );
        let in_use = in_use.map_err(io::Error::other)? as u64;
        Ok(free.saturating_add(length(DATABASE_FILE)?).saturating_sub(owed_to_ballast + in_use))
    }
}

/// A level is left only well above its mark, so that the answer does not flicker.
fn judge(left: u64, floor: u64, before: Room) -> Room {
    let below = |mark: u64, level| {
        left < if before >= level { mark.saturating_add(floor / 16) } else { mark }
    };
    if below(floor / 2, Room::Last) {
        Room::Last
    } else if below(floor, Room::Low) {
        Room::Low
    } else {
        Room::Enough
    }
}

#[cfg(test)]
mod tests {
    use super::Room::{Enough, Last, Low};
    use super::judge;

    #[test]
    fn room_shrinks_at_a_mark_and_returns_well_above_it() {
        let mut room = Enough;
        for (left, expected) in [
            (160, Enough),
            (159, Low),
            (169, Low),
            (80, Low),
            (79, Last),
            (89, Last),
            (90, Low),
            (170, Enough),
            (0, Last),
            (170, Enough),
        ] {
            room = judge(left, 160, room);
            assert_eq!(room, expected, "with {left} left");
        }
    }
}
