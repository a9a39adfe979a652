//! The base paths that a document's servers give an operation.

use itertools::Itertools;

use super::document::{Document, entries_of, items_of};
use super::path::PathTemplate;
use crate::value::{self, Value};

/// Each variable multiplies the URLs of a server.
const MOST_URLS: usize = 1000;

/// The first of `holders` that has servers decides. Longer paths come first, and the last is empty.
pub fn bases(document: &Document, holders: [&str; 3]) -> Vec<PathTemplate> {
    let mut lists = holders.iter().map(|holder| items_of(&document.at(holder)["servers"]));
    let servers = lists.find(|servers| !servers.is_empty()).unwrap_or_default();
    let of_swagger = document.value["basePath"].as_str().filter(|_| document.is_swagger()).map(str::to_owned);
    let paths = servers.iter().flat_map(urls).chain(of_swagger).map(|url| path_of(&url));
    paths.chain([String::new()]).sorted().rev().dedup().map(PathTemplate).collect()
}

fn urls(server: &Value) -> Vec<String> {
    let written = value::text(&server["url"]);
    let mut urls = vec![written.to_string()];
    for (name, variable) in entries_of(&server["variables"]) {
        let placeholder = format!("{{{name}}}");
        let listed = items_of(&variable["enum"]);
        let mut values: Vec<_> = variable.get("default").into_iter().chain(listed).map(value::text).collect();
        // Without an `enum` it can be anything. At the start of the URL it stands for the origin.
        if values.is_empty() || listed.is_empty() && !written.starts_with(&placeholder) {
            values.push(placeholder.as_str().into());
        }
        let filled = urls.iter().cartesian_product(&values).map(|(url, value)| url.replacen(&placeholder, value, 4));
        urls = filled.filter(|url| url.len() < 4096).unique().take(MOST_URLS).collect();
    }
    urls
}

fn path_of(url: &str) -> String {
    let path = url.split_once("//").map_or(url, |(_, rest)| rest.find('/').map_or("", |start| &rest[start..]));
    path.split('/').filter(|segment| !matches!(*segment, "" | ".")).flat_map(|segment| ["/", segment]).collect()
}
