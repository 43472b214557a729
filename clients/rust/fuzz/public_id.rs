//! No text makes the parser of public IDs panic, and each ID has one spelling.

#![no_main]

use std::sync::LazyLock;

use idgen::public::Codec;

static USERS: LazyLock<Codec> = LazyLock::new(|| Codec::new("user", ["01".repeat(32)]).unwrap());

libfuzzer_sys::fuzz_target!(|input: (u64, u8, u8, &str)| {
    // A fuzzer would never find a valid text by itself, so its own replaces a part of one.
    let (id, from, to, part) = input;
    let valid = USERS.encode(id);
    let place = |number: u8| usize::from(number) % (valid.len() + 1);
    let text = [&valid[..place(from)], part, &valid[place(to)..]].concat();
    assert_eq!(USERS.decode(&text).ok(), (text == valid).then_some(id));
});
