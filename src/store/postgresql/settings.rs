//! How to connect. As in libpq, the URL outranks the `PG` variables, which outrank the password file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use itertools::Itertools;
use postgres::Config;

use crate::message::percent_decoded;
use crate::net::Trust;
use crate::store::{Error, Result};

const VARIABLES: [(&str, &str); 18] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

type Parameters = BTreeMap<String, String>;

pub fn of(url: &str) -> Result<(Config, Trust)> {
    let mut parameters = in_url(url)?;
    let url_names_authority = parameters.contains_key("sslrootcert");
    for (key, variable) in VARIABLES {
        if let Some(value) = std::env::var(variable).ok().filter(|value| !value.is_empty()) {
            parameters.entry(key.to_owned()).or_insert(value);
        }
    }
    let password_file = parameters.remove("passfile").map(PathBuf::from);
    if !parameters.contains_key("password")
        && let Some(password) =
            password_file.and_then(|path| password_in(&std::fs::read_to_string(path).ok()?, &parameters))
    {
        parameters.insert("password".to_owned(), password);
    }
    let trust = take_trust(&mut parameters, url_names_authority);
    let quoted = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
    let text = parameters.iter().map(|(key, value)| format!("{key}='{}'", quoted(value))).join(" ");
    Ok((text.parse()?, trust))
}

/// Only what it says. The client's own parser fills in defaults, which would hide the variables.
fn in_url(url: &str) -> Result<Parameters> {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (login, rest) = rest.split_once('@').unwrap_or(("", rest));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
    let hosts = hosts.join(",");
    let ports = if ports.concat().is_empty() { String::new() } else { ports.join(",") };
    let mut pairs =
        vec![("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let is_key = |key: &str| key.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '_');
        let malformed = || Error::Database("a parameter of its URL is not KEY=VALUE".to_owned());
        pairs.push(pair.split_once('=').filter(|(key, _)| !key.is_empty() && is_key(key)).ok_or_else(malformed)?);
    }
    let given = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    Ok(given.map(|(key, value)| (key.to_owned(), percent_decoded(value).to_string())).collect())
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, rest)) => (address, rest.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

/// Takes out the TLS parameters, and leaves a mode that the client knows.
fn take_trust(parameters: &mut Parameters, url_names_authority: bool) -> Trust {
    let authority = parameters.remove("sslrootcert");
    let certificate = parameters.remove("sslcert").map(PathBuf::from);
    let key = parameters.remove("sslkey").map(PathBuf::from);
    let mode = parameters.entry("sslmode".to_owned()).or_insert_with(|| "prefer".to_owned());
    let is_verified = match mode.as_str() {
        "verify-ca" | "verify-full" => true,
        "require" => authority.is_some(),
        "prefer" | "allow" => url_names_authority || authority.as_deref() == Some("system"),
        _ => false,
    };
    if is_verified {
        *mode = "require".to_owned();
    } else if mode == "allow" {
        *mode = "prefer".to_owned();
    }
    Trust {
        ca: authority.filter(|path| is_verified && path != "system").map(PathBuf::from),
        also: None,
        identity: certificate.zip(key).filter(|_| mode != "disable"),
        insecure: !is_verified,
    }
}

/// From the first line `host:port:database:user:password` that fits, where `*` fits anything.
fn password_in(file: &str, parameters: &Parameters) -> Option<String> {
    let given = |key: &str| parameters.get(key).map(String::as_str);
    let wanted = [given("host"), given("port").or(Some("5432")), given("dbname").or(given("user")), given("user")];
    let fits =
        |fields: &Vec<String>| fields.iter().zip(wanted).all(|(field, own)| field == "*" || Some(&**field) == own);
    let lines = file.lines().filter(|line| !line.starts_with('#')).map(fields_of);
    lines.filter(fits).find_map(|fields| fields.into_iter().nth(wanted.len()))
}

fn fields_of(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => field.extend(letters.next()),
            ':' => fields.push(std::mem::take(&mut field)),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}
