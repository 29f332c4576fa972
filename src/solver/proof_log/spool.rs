//! Where encoded steps wait: in memory at first, and then in a temporary file. The space of steps
//! that are freed is used again, so the file grows only when the live steps do.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use tempfile::SpooledTempFile;

/// The spool moves to a temporary file beyond this many bytes.
const MAX_MEMORY: usize = 64 << 20;

/// A best-fit allocator over one file.
#[derive(Debug)]
pub struct Spool {
    file: SpooledTempFile,
    /// All space from here on is free.
    end: u64,
    /// The gaps before `end`, as start and length, and as length and start. No two of them touch.
    gaps: BTreeMap<u64, u64>,
    gaps_by_length: BTreeSet<(u64, u64)>,
}

impl Default for Spool {
    fn default() -> Self {
        let file = SpooledTempFile::new(MAX_MEMORY);
        Self { file, end: 0, gaps: BTreeMap::new(), gaps_by_length: BTreeSet::new() }
    }
}

impl Spool {
    /// Gives the place of the bytes.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<Range<u64>> {
        if bytes.is_empty() {
            return Ok(0..0);
        }
        let place = self.allocate(bytes.len() as u64);
        self.file.seek(SeekFrom::Start(place.start))?;
        self.file.write_all(bytes).map(|()| place)
    }

    /// Appends the bytes at this place to `bytes`.
    pub fn read(&mut self, place: Range<u64>, bytes: &mut Vec<u8>) -> io::Result<()> {
        let start = bytes.len();
        bytes.resize(start + (place.end - place.start) as usize, 0);
        self.file.seek(SeekFrom::Start(place.start))?;
        self.file.read_exact(&mut bytes[start..])
    }

    pub fn free(&mut self, Range { mut start, mut end }: Range<u64>) {
        if start == end {
            return;
        }
        if let Some((&before, &length)) = self.gaps.range(..start).next_back()
            && before + length == start
        {
            self.remove_gap(before, length);
            start = before;
        }
        if let Some(&length) = self.gaps.get(&end) {
            self.remove_gap(end, length);
            end += length;
        }
        if end == self.end { self.end = start } else { self.add_gap(start, end - start) }
    }

    fn allocate(&mut self, length: u64) -> Range<u64> {
        let Some(&(room, start)) = self.gaps_by_length.range((length, 0)..).next() else {
            self.end += length;
            return self.end - length..self.end;
        };
        self.remove_gap(start, room);
        if room > length {
            self.add_gap(start + length, room - length);
        }
        start..start + length
    }

    fn add_gap(&mut self, start: u64, length: u64) {
        self.gaps.insert(start, length);
        self.gaps_by_length.insert((length, start));
    }

    fn remove_gap(&mut self, start: u64, length: u64) {
        self.gaps.remove(&start);
        self.gaps_by_length.remove(&(length, start));
    }

    #[cfg(test)]
    pub fn size(&self) -> u64 {
        self.end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_space_is_used_again_and_live_bytes_stay() {
        let (mut spool, mut rng, mut live) = (Spool::default(), fastrand::Rng::with_seed(1), Vec::new());
        for _ in 0..20_000 {
            let bytes = vec![rng.u8(..); rng.usize(..200)];
            live.push((spool.write(&bytes).unwrap(), bytes));
            if live.len() > 100 {
                let ((place, bytes), mut stored) = (live.swap_remove(rng.usize(..100)), Vec::new());
                spool.read(place.clone(), &mut stored).unwrap();
                assert_eq!(stored, bytes);
                spool.free(place);
            }
            assert!(spool.size() < 20_000, "2 MB pass through, of which 10 kB are live");
        }
        live.into_iter().for_each(|(place, _)| spool.free(place));
        assert_eq!((spool.size(), spool.gaps.len()), (0, 0));
    }
}
