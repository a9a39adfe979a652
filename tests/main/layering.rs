//! A module may use only those of lower layers, as ARCHITECTURE.md lists them.

use std::collections::HashMap;
use std::path::Path;

use regex::Regex;

use crate::support::{REPOSITORY, files_below};

#[test]
fn modules_use_only_lower_layers() {
    let root = Path::new(REPOSITORY);
    let table = std::fs::read_to_string(root.join("ARCHITECTURE.md")).unwrap();
    let row = Regex::new(r"(?m)^\| (\d) \| `(\w+)` \|").unwrap();
    let layers: HashMap<&str, &str> =
        row.captures_iter(&table).map(|row| row.extract().1).map(|[layer, module]| (module, layer)).collect();
    let mention = Regex::new(r"\bcrate::(\{[^}]*|\w+)").unwrap();
    let mut checked = 0;
    for file in files_below(&root.join("src")).iter().filter(|file| file.extension().is_some_and(|it| it == "rs")) {
        let module = file
            .strip_prefix(root.join("src"))
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let text = std::fs::read_to_string(file).unwrap();
        let used = mention
            .captures_iter(&text)
            .flat_map(|found| found.extract::<1>().1[0].trim_start_matches('{').split(", "));
        for other in used.filter(|other| ![module, "seeded"].contains(other)) {
            let layer =
                |name| layers.get(name).unwrap_or_else(|| panic!("`{name}`, in {}, has no layer", file.display()));
            assert!(layer(other) < layer(module), "{} uses `{other}`, which is not in a lower layer", file.display());
            checked += 1;
        }
    }
    assert!(checked > 100, "only {checked} imports were found");
}
