//! The file: a line that names the format, a zstd stream of frames that each begin with their
//! length, and the SHA-256 of all that.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Take, Write};

use anyhow::ensure;
use sha2::{Digest, Sha256};

const HEADING: &[u8] = b"cyclesd backup, format 1\n";
const CHECKSUM_BYTES: u64 = 32;

/// The fastest, since a backup shares its machine with the server.
const COMPRESSION_LEVEL: i32 = 1;

struct Hashing<W>(W, Sha256);

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&written| self.1.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// `None` ends the file. If the frames run out before that, it gets no checksum.
pub(super) fn write(
    to: impl Write,
    frames: impl IntoIterator<Item = Option<Vec<u8>>>,
) -> io::Result<()> {
    let mut hashing = Hashing(to, Sha256::new());
    hashing.write_all(HEADING)?;
    let mut stream = zstd::Encoder::new(hashing, COMPRESSION_LEVEL)?;
    for frame in frames {
        let Some(frame) = frame else {
            let Hashing(mut to, checksum) = stream.finish()?;
            return to.write_all(&checksum.finalize()).and_then(|()| to.flush());
        };
        stream.write_all(&(frame.len() as u64).to_le_bytes())?;
        stream.write_all(&frame)?;
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}

pub(super) fn begins_as_backup(file: &mut File) -> io::Result<bool> {
    let mut heading = Vec::new();
    file.take(HEADING.len() as u64).read_to_end(&mut heading)?;
    Ok(heading == HEADING)
}

pub(super) struct Frames(zstd::Decoder<'static, BufReader<Take<File>>>);

impl Frames {
    /// Reads the file through once, so that nothing is taken from a damaged one.
    pub fn verified(mut file: File) -> anyhow::Result<Self> {
        ensure!(file.metadata()?.is_file(), "it is not a regular file");
        ensure!(begins_as_backup(&mut file)?, "it is not a backup that this release can read");
        let covered = file.metadata()?.len().saturating_sub(CHECKSUM_BYTES);
        let (mut hashing, mut stored) = (Hashing(io::sink(), Sha256::new()), Vec::new());
        file.rewind()?;
        io::copy(&mut (&file).take(covered), &mut hashing)?;
        file.read_to_end(&mut stored)?;
        ensure!(
            stored == hashing.1.finalize()[..],
            "it is cut short or damaged: its checksum does not match"
        );
        let start = file.seek(SeekFrom::Start(HEADING.len() as u64))?;
        Ok(Self(zstd::Decoder::new(file.take(covered.saturating_sub(start)))?))
    }

    pub fn read(&mut self) -> io::Result<Vec<u8>> {
        let (mut length, mut frame) = ([0; 8], Vec::new());
        self.0.read_exact(&mut length)?;
        (&mut self.0).take(u64::from_le_bytes(length)).read_to_end(&mut frame)?;
        Ok(frame)
    }
}
