//! Holds the imports against ARCHITECTURE.md: a module uses only lower layers, and siblings form no circle.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

use crate::support::{REPOSITORY, files_below};

/// A module's path from the crate's root, or that of an item in it.
type ModulePath = Vec<String>;

#[derive(Default)]
struct Crate {
    /// For each module, the paths within the crate that it mentions.
    mentions: BTreeMap<ModulePath, Vec<ModulePath>>,
    /// For each module and each name that it imports, where that name comes from.
    imports: HashMap<ModulePath, ModulePath>,
}

#[derive(Default)]
struct Mentions(Vec<ModulePath>);

impl Visit<'_> for Mentions {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.0.extend(leaves(&item.tree, &[]));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    /// The only inline modules are unit tests.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn leaves(tree: &UseTree, above: &[String]) -> Vec<ModulePath> {
    let below = |name: &syn::Ident| if name == "self" { above.to_vec() } else { [above, &[name.to_string()]].concat() };
    match tree {
        UseTree::Path(path) => leaves(&path.tree, &below(&path.ident)),
        UseTree::Name(name) => vec![below(&name.ident)],
        UseTree::Rename(rename) => vec![below(&rename.ident)],
        UseTree::Glob(_) => vec![above.to_vec()],
        UseTree::Group(group) => group.items.iter().flat_map(|item| leaves(item, above)).collect(),
    }
}

/// `None` for a path that leads out of the crate.
fn from_root(written: &[String], module: &[String], children: &[String]) -> Option<ModulePath> {
    let ups = written.iter().take_while(|segment| *segment == "super").count();
    match written.first()?.as_str() {
        "crate" => Some(written[1..].to_vec()),
        "super" => Some([&module[..module.len() - ups], &written[ups..]].concat()),
        _ if children.contains(&written[0]) => Some([module, written].concat()),
        _ => None,
    }
}

impl Crate {
    fn read(source: &Path) -> Self {
        let mut whole = Self::default();
        let is_code =
            |file: &&PathBuf| file.extension().is_some_and(|ending| ending == "rs") && !file.ends_with("tests.rs");
        for file in files_below(source).iter().filter(is_code) {
            let relative = file.strip_prefix(source).unwrap().with_extension("");
            let names = relative.iter().map(|name| name.to_str().unwrap().to_owned());
            let module: ModulePath = names.filter(|name| !["mod", "lib", "main"].contains(&name.as_str())).collect();
            whole.add(module, &syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap());
        }
        whole
    }

    fn add(&mut self, module: ModulePath, file: &syn::File) {
        let child = |item: &Item| if let Item::Mod(child) = item { Some(child.ident.to_string()) } else { None };
        let children: Vec<_> = file.items.iter().filter_map(child).collect();
        for item in &file.items {
            let Item::Use(import) = item else { continue };
            for origin in leaves(&import.tree, &[]).iter().flat_map(|leaf| from_root(leaf, &module, &children)) {
                self.imports.insert([&module, &origin[origin.len() - 1..]].concat(), origin);
            }
        }
        let mut mentions = Mentions::default();
        mentions.visit_file(file);
        let inside = mentions.0.iter().flat_map(|written| from_root(written, &module, &children)).collect();
        self.mentions.insert(module, inside);
    }

    /// The module that defines what `path` names, through any re-exports.
    fn home_of(&self, path: &[String]) -> ModulePath {
        let depth = (0..=path.len()).rfind(|&length| self.mentions.contains_key(&path[..length])).unwrap_or_default();
        match path.get(..=depth).and_then(|item| self.imports.get(item)).filter(|origin| !path.starts_with(origin)) {
            Some(origin) => self.home_of(origin),
            None => path[..depth].to_vec(),
        }
    }

    /// Pairs of sibling modules, of which the first uses the second.
    fn uses(&self) -> BTreeSet<(ModulePath, ModulePath)> {
        let mut uses = BTreeSet::new();
        for (module, mentions) in &self.mentions {
            for home in mentions.iter().map(|path| self.home_of(path)) {
                if let Some(fork) = module.iter().zip(&home).position(|(own, other)| own != other) {
                    uses.insert((module[..=fork].to_vec(), home[..=fork].to_vec()));
                }
            }
        }
        uses
    }

    /// The uses that are part of a circle.
    fn circular_uses(&self) -> Vec<String> {
        let uses = self.uses();
        let leads_to = |from: &ModulePath, to: &ModulePath| {
            let mut reached = BTreeSet::from([from]);
            while let Some((_, next)) =
                uses.iter().find(|(user, used)| reached.contains(user) && !reached.contains(used))
            {
                reached.insert(next);
            }
            reached.contains(to)
        };
        let circular = uses.iter().filter(|(user, used)| leads_to(used, user));
        circular.map(|(user, used)| format!("{} -> {}", user.join("::"), used.join("::"))).collect()
    }
}

fn seamtest() -> Crate {
    Crate::read(&Path::new(REPOSITORY).join("src"))
}

#[test]
fn modules_use_only_lower_layers() {
    let table = std::fs::read_to_string(Path::new(REPOSITORY).join("ARCHITECTURE.md")).unwrap();
    let row = regex::Regex::new(r"(?m)^\| (\d+) \| `(\w+)` \|").unwrap();
    let rows = row.captures_iter(&table).map(|row| row.extract().1);
    let layers: HashMap<&str, u8> = rows.map(|[layer, module]| (module, layer.parse().unwrap())).collect();
    let layer = |name: &str| layers.get(name).unwrap_or_else(|| panic!("`{name}` has no layer"));
    let uses: Vec<_> = seamtest().uses().into_iter().filter(|(user, _)| user.len() == 1).collect();
    assert!(uses.len() > 80, "only {} uses were found", uses.len());
    for (user, used) in uses {
        assert!(layer(&used[0]) < layer(&user[0]), "{user:?} uses {used:?}, which is not in a lower layer");
    }
}

#[test]
fn sibling_modules_form_no_circle() {
    let circular = seamtest().circular_uses();
    assert!(circular.is_empty(), "these uses form circles:\n{}", circular.join("\n"));
}

#[test]
fn a_circle_is_found_through_a_re_export() {
    let mut planted = Crate::default();
    for (module, text) in [
        (&["shop"][..], "mod cart; mod till; mod shelf; pub use cart::Cart;"),
        (&["shop", "cart"], "use super::{shelf, till::{self, Till}}; pub struct Cart;"),
        (&["shop", "till"], "fn take(cart: crate::shop::Cart) {}"),
        (&["shop", "shelf"], ""),
    ] {
        planted.add(module.iter().map(ToString::to_string).collect(), &syn::parse_file(text).unwrap());
    }
    assert_eq!(planted.circular_uses(), ["shop::cart -> shop::till", "shop::till -> shop::cart"]);
}

#[test]
fn no_two_exported_types_share_a_name() {
    let definition = regex::Regex::new(r"(?m)^pub (?:struct|enum|trait|type) (\w+)").unwrap();
    let mut homes = HashMap::new();
    for file in files_below(&Path::new(REPOSITORY).join("src")) {
        for found in definition.captures_iter(&std::fs::read_to_string(&file).unwrap()) {
            let other = homes.insert(found[1].to_owned(), file.clone());
            assert_eq!(other, None, "{} has a `{}` too", file.display(), &found[1]);
        }
    }
    assert!(homes.len() > 200, "only {} types were found", homes.len());
}
