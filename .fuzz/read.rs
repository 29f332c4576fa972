//! Fuzzes the reader that the variable `READER` names, so that one build serves them all.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use icpsolve::fuzz::{READERS, Reader};

static READER: LazyLock<&Reader> = LazyLock::new(|| {
    let (wanted, names) = (env::var("READER").unwrap_or_default(), READERS.iter().map(|reader| reader.name));
    let reader = READERS.iter().find(|reader| reader.name == wanted);
    reader.unwrap_or_else(|| panic!("set READER to one of {:?}", names.collect::<Vec<_>>()))
});

fn sow() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(READER.name);
    fs::create_dir_all(&corpus).expect("the corpus is writable");
    for (index, seed) in (READER.seeds)().iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed).expect("the corpus is writable");
    }
}

libfuzzer_sys::fuzz_target!(init: sow(), |bytes: &[u8]| {
    (READER.run)(bytes);
});
