//! Postman's dynamic variables, such as `{{$guid}}`.

/// For a name without its `$`. Made-up names, places and words keep their form, and not their vocabulary.
pub fn template_for(name: &str) -> Option<&'static str> {
    Some(match name {
        "guid" | "randomUUID" => "{{uuid}}",
        "timestamp" => "{{timestamp}}",
        "isoTimestamp" => "{{now}}",
        _ => match name.strip_prefix("random")? {
            "Int" => "{{random | pick: 1001}}",
            "Boolean" => "{{random | pick: [true, false]}}",
            "AlphaNumeric" => "{{random | regex: '.'}}",
            "Price" => "{{random | pick: 1000}}.99",
            "BankAccount" => "{{random | pick: 90000000 | plus: 10000000}}",
            "PhoneNumber" | "PhoneNumberExt" => "202-555-0{{random | pick: 100 | plus: 100}}",
            "Latitude" | "Longitude" => "{{random | pick: 90}}.5",
            "IP" => "192.0.2.{{random | pick: 255}}",
            "HexColor" => "#{{random}}",
            "Email" | "ExampleEmail" => "user{{random}}@example.com",
            "DomainName" => "a{{random}}.example.com",
            "Url" | "ImageUrl" | "AvatarImage" => "https://example.com/{{random}}",
            "Password" => "Aa1{{random}}{{random}}",
            "CountryCode" => r#"{{random | pick: ["DE", "FR", "JP", "US"]}}"#,
            "CurrencyCode" => r#"{{random | pick: ["EUR", "GBP", "JPY", "USD"]}}"#,
            "DatePast" => "{{now | minus: 100d}}",
            "DateRecent" => "{{now | minus: 1d}}",
            "DateFuture" => "{{now | plus: 100d}}",
            "FullName" => "Given{{random}} Family{{random}}",
            free if is_free_text(free) => "Text{{random}}",
            _ => return None,
        },
    })
}

fn is_free_text(kind: &str) -> bool {
    const PIECES: &str =
        "Name Word Lorem Phrase Noun Verb Adjective City Country Street Job Company Product Color Department Bs";
    PIECES.split(' ').any(|piece| kind.contains(piece))
}
