//! Fuzzes the JSON source. The first input byte selects the options, and the others are the file.
#![no_main]

use wm_io::sources::InputFormat;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let [option_bits, text @ ..] = bytes {
        wumpus_markov_fuzz::check_properties(InputFormat::Json, *option_bits, text);
    }
});
