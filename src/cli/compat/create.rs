use std::path::PathBuf;

use clap::Args;

use crate::cli::nouns::{self, ResourceNoun};
use crate::cli::output::{print_problems, say};
use crate::cli::{Context, Refusal};
use crate::formats::{self, Reading, Resource};
use crate::invocation::{secrets_of, stored};
use crate::select::read_all;
use crate::source::Diagnostic;
use crate::store::StoredResource;

#[derive(Args)]
pub struct Create {
    noun: ResourceNoun,
    file: PathBuf,
}

#[derive(Args)]
#[command(
    override_usage = "seamtest apply [OPTIONS] <PATH>...\n       seamtest apply [OPTIONS] env|test|testsuite FILE"
)]
pub struct Apply {
    /// Files and folders
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

impl Create {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        let reading = Reading {
            lenient: context.globals.lenient,
            kind: Some(self.noun.kind()),
            for_store: true,
            ..Reading::default()
        };
        put(formats::read_alone(&self.file, reading), false, context)
    }
}

impl Apply {
    pub fn run(&self, context: &Context) -> Result<(), Refusal> {
        let reading = Reading { lenient: context.globals.lenient, kind: None, for_store: true, ..Reading::default() };
        let read = match self.paths.as_slice() {
            [noun, file]
                if let Some(kind) = noun.to_str().and_then(nouns::kind_named)
                    && !file.is_dir() =>
            {
                formats::read_alone(file, Reading { kind: Some(kind), ..reading })
            }
            paths => read_all(paths, reading),
        };
        put(read, true, context)
    }
}

fn put(
    (resources, problems): (Vec<Resource>, Vec<Diagnostic>),
    may_replace: bool,
    context: &Context,
) -> Result<(), Refusal> {
    print_problems(&problems, &secrets_of(&resources));
    if problems.iter().any(Diagnostic::is_error) {
        return Err(Refusal::already_reported());
    }
    let resources: Vec<_> = resources.iter().map(stored::storable).collect();
    for (resource, is_new) in context.store()?.put(&resources, may_replace)? {
        if context.globals.quiet {
            say(&format!("{}\n", resource.identity.id));
        } else if context.globals.verbose {
            context.globals.print_one(&resource);
        } else {
            context.globals.emit(&receipt(if is_new { "created" } else { "updated" }, &resource));
        }
    }
    Ok(())
}

pub fn receipt(verb: &str, StoredResource { kind, identity, version, .. }: &StoredResource) -> String {
    format!("{verb} {}, name: {} id: {} version: {version}", kind.noun(), identity.name, identity.id)
}
