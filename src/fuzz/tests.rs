use std::panic;

use fastrand::Rng;

use super::READERS;

const MUTANTS: u64 = 400;

/// Changes a byte, drops a stretch, or puts in a stretch of `donor`.
fn mutate(bytes: &mut Vec<u8>, donor: &[u8], random: &mut Rng) {
    let mut stretch = |length: usize| {
        let start = random.usize(..=length);
        start..length.min(start + random.usize(..12))
    };
    let (place, gift) = (stretch(bytes.len()), &donor[stretch(donor.len())]);
    match random.u8(..4) {
        0 if !place.is_empty() => bytes[place.start] = random.u8(..),
        1 => drop(bytes.drain(place)),
        2 => drop(bytes.splice(place, gift.iter().copied())),
        _ => drop(bytes.splice(place.start..place.start, gift.iter().copied())),
    }
}

#[test]
fn each_reader_accepts_its_seeds() {
    for reader in READERS {
        for (index, seed) in (reader.seeds)().iter().enumerate() {
            assert!((reader.run)(seed), "{} refuses its seed {index}", reader.name);
        }
    }
}

#[test]
fn damaged_inputs_are_read_or_refused() {
    for reader in READERS {
        let (seeds, mut accepted) = ((reader.seeds)(), 0);
        for number in 0..MUTANTS {
            let mut random = Rng::with_seed(number);
            let [mut bytes, donor] = [(); 2].map(|()| seeds[random.usize(..seeds.len())].clone());
            (0..random.u8(1..4)).for_each(|_| mutate(&mut bytes, &donor, &mut random));
            let Ok(is_accepted) = panic::catch_unwind(|| (reader.run)(&bytes)) else {
                panic!("{} panics on mutant {number}: b\"{}\"", reader.name, bytes.escape_ascii());
            };
            accepted += u64::from(is_accepted);
        }
        assert!((1..MUTANTS).contains(&accepted), "{} accepts {accepted} mutants", reader.name);
    }
}
