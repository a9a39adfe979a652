use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use proptest::prelude::*;

use super::*;
use crate::source::Source;

const BEFORE: &str = "« ";
const AFTER: &str = " »";

fn hiding(secret: &str) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.add(secret);
    secrets
}

/// Each escapes only the characters that `choice` picks, as real encoders differ in that.
fn encoded(text: &str, encoding: u8, choice: u64) -> String {
    let each = |escape: fn(char) -> String, needed: &str| {
        let is_picked = |at: usize, c: char| needed.contains(c) || choice >> (at % 64) & 1 == 1;
        text.chars().enumerate().map(|(at, c)| if is_picked(at, c) { escape(c) } else { c.to_string() }).collect()
    };
    let padded = format!("{}{text}", &"u:x"[..choice as usize % 3]);
    match encoding {
        0 => each(|c| c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(), "%"),
        1 => form_urlencoded::byte_serialize(text.as_bytes()).collect(),
        2 => each(|c| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect(), "\\"),
        3 => Value::from(text).to_string(),
        4 => each(|c| format!("&#{};", u32::from(c)), "&"),
        5 => text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;"),
        6 => BASE64_STANDARD.encode(padded),
        _ => format!("token-{}", BASE64_URL_SAFE_NO_PAD.encode(padded)),
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_secret_is_hidden_through_any_mix_of_encodings(
        secret in r#"Z[a-c0-9 "\\/+%&<é😀]{10,20}Q"#,
        layers in prop::collection::vec((0..8_u8, any::<u64>()), 0..4),
    ) {
        let disguised = layers.iter().fold(secret.clone(), |text, &(encoding, choice)| encoded(&text, encoding, choice));
        let shown = hiding(&secret).text(format!("{BEFORE}{disguised}{AFTER}"));
        let (before, after) = shown.split_once(MASK).expect(&shown);
        prop_assert!(before.starts_with(BEFORE) && after.ends_with(AFTER));
        // What stays is the padding around it.
        let middle = &disguised[disguised.floor_char_boundary(disguised.len() * 5 / 8)..];
        prop_assert!(!after.contains(middle), "{shown}");
    }

    #[test]
    fn no_cut_shows_a_part_of_a_secret(limit in 0..40_usize) {
        let secrets = hiding("Zq8wX7kLp2");
        let text = "é before Zq8wX7kLp2 after";
        prop_assert!(!secrets.start_of(text, limit, false).contains('Z'));
        prop_assert!(!secrets.start_of(&text[..text.floor_char_boundary(limit)], 100, true).contains("Zq8"));
    }

    #[test]
    fn text_without_a_secret_stays_as_it_is(text in r#"[a-y0-9%&;#\\u"'+/=\né]{0,60}"#) {
        prop_assert_eq!(hiding("Zq8wX7kLp2").text(&text), text);
    }
}

#[test]
fn a_secret_that_holds_another_is_hidden_whole() {
    let mut secrets = hiding("key");
    secrets.extend(["key-and-more", "keyboard", "re-is-no"]);
    assert_eq!(secrets.text("key-and-more-is-no key-and"), "*** ***-and");
}

#[test]
fn base64_is_read_across_its_line_breaks() {
    let whole = BASE64_STANDARD.encode("some padding Zq8wX7kLp2 more");
    assert_eq!(
        hiding("Zq8wX7kLp2").text(format!("{}\n{}", &whole[..24], &whole[24..])),
        "c29tZSBwYWRkaW5nI***gbW9yZQ=="
    );
}

#[test]
fn a_source_line_hides_the_credentials_that_it_spells_out() {
    for (line, shown) in [
        ("auth: {basic: {user: u, password: pw}}", "auth: {basic: {user: u, password: ***}}"),
        ("    password: 'it''s'", "    password: '***'"),
        (r#"{"bearer":"t","json":{"password":"data"}}"#, r#"{"bearer":"***","json":{"password":"data"}}"#),
        (r#"Authorization = "Bearer t""#, r#"Authorization = "Bearer ***""#),
        ("GET: http://u:pw@host/", "GET: http://u:***@host/"),
        (r#"auth: {bearer: "{{token}}"}"#, r#"auth: {bearer: "{{token}}"}"#),
        ("authorization: {$regex: ^Bearer}", "authorization: {$regex: ^Bearer}"),
    ] {
        assert_eq!(Secrets::default().location(Source::new("a", line).span(0..1).location()).text, shown);
    }
}

#[test]
fn declared_secrets_are_found_in_a_file_that_does_not_parse() {
    let text = "secrets: {a: one, b: \"two\"}\nname: x\n---\nsecrets:\n  c: \"three\n  d: |\n    four\nsteps: five";
    let mut secrets = Secrets::default();
    secrets.learn_from_files_of(&[Source::new("a", text).span(0..1).error("broken")]);
    assert_eq!(secrets.text("one two three four five x"), "*** *** *** *** five x");
}

#[test]
fn the_parts_of_a_secret_are_hidden_too() {
    for (secret, shown) in [
        (r#"{"user": "u", "keys": ["Zq8wX7kLp2"]}"#, "Zq8wX7kLp2"),
        ("https://hooks.example/services/Zq8wX7kLp2", "Zq8wX7kLp2"),
        ("postgres://app:Zq8w%407kLp2@db/app", "Zq8w@7kLp2"),
        ("é'Zq8wX7kLp2", "Zq8wX7kLp2"),
        ("sv=2024&sig=Zq8wX7kLp2", "Zq8wX7kLp2"),
        ("Zq8w+X7k%2Fp2", "Zq8w X7k/p2"),
    ] {
        let mut secrets = Secrets::default();
        secrets.add(secret);
        assert_eq!(secrets.text(format!("services u {shown}")), "services u ***");
    }
}
