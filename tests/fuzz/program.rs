//! The libFuzzer program that `tests/fuzz/run` builds. `PARSER` names what it feeds.

#![no_main]

use std::sync::LazyLock;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("PARSER").unwrap_or_default());

libfuzzer_sys::fuzz_target!(|input: &[u8]| seamtest::fuzz::feed(&PARSER, input));
