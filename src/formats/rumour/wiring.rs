//! How a request depends on others: by `[[dependencies]]`, by its file's name, and through a login's token.

use super::extract::{TOKEN, token};
use crate::formats::reader::{Field, Table};
use crate::formats::resource::{Dependencies, SpareCapture};
use crate::model::{ActionStep, Capture, Certainty, Reference};

pub fn producers(top: Table) -> Vec<Reference> {
    top.each("dependencies", |dependency| {
        let table = dependency.table(&[&["consumer_var", "producer_id"]])?;
        table.read("consumer_var", Field::text);
        let file = table.required("producer_id", Field::reference)?;
        Some(if file.name.ends_with(".toml") { file } else { Reference { name: file.name + ".toml", ..file } })
    })
}

pub fn dependencies(producers: Vec<Reference>, stem: &str, step: &ActionStep) -> Dependencies {
    // A request that does not look like a login can keep a token too, if its answer has one.
    let keeps_token = step.captures.iter().any(|capture| capture.name == TOKEN);
    let spare_token = || SpareCapture {
        request: Reference { name: stem.to_owned(), span: step.span.clone() },
        make: |request| Capture { certainty: Certainty::Incidental, ..token(&request.name, &request.span) },
        stands_for: is_token_name,
    };
    Dependencies {
        producers,
        goes_last: ["logout", "cleanup", "teardown"].iter().any(|word| stem.to_lowercase().contains(word)),
        // `token = ""` in an env file only reserves the name.
        blank_is_unset: true,
        spare_capture: (!keeps_token).then(spare_token),
    }
}

fn is_token_name(name: &str) -> bool {
    name.ends_with(TOKEN) || name.ends_with(".token")
}
