use std::fs::File;
use std::path::Path;

use anyhow::{Context, ensure};
use cyclesd_store::whole::{Draft, Location, Schema};

use super::archive::Frames;
use super::{Manifest, outline};

/// A file whose checksum holds, and whose schema this release knows.
pub struct Backup {
    pub manifest: Manifest,
    schema: Schema,
    frames: Frames,
}

impl Backup {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let open = || {
            let mut frames = Frames::verified(File::open(path)?)?;
            let manifest: Manifest = serde_json::from_slice(&frames.read()?)?;
            let schema = Schema::of("it", manifest.schema_version)?;
            ensure!(
                outline(&schema) == manifest.tables,
                "its tables are not those of schema version {}",
                schema.version
            );
            Ok(Self { manifest, schema, frames })
        };
        open().with_context(|| format!("cannot restore {}", path.display()))
    }

    /// Fills an empty store, which the caller then commits. Returns the number of rows too.
    pub async fn load(mut self, location: &Location) -> anyhow::Result<(Draft, usize)> {
        let (draft, mut count) = (Draft::begin(location, self.schema).await?, 0);
        draft.schema.tables.iter().try_for_each(|table| draft.clear(table))?;
        for table in &draft.schema.tables {
            while let frame = self.frames.read()?
                && !frame.is_empty()
            {
                let (mut rest, mut rows) = (&frame[..], Vec::new());
                while !rest.is_empty() {
                    let (row, after) = postcard::take_from_bytes(rest)?;
                    rows.push(row);
                    rest = after;
                }
                count += rows.len();
                draft.insert(table, rows).await?;
            }
        }
        Ok((draft, count))
    }
}
