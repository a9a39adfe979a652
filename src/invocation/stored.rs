//! Resources on their way into the store, and from there into a plan.

use jiff::Timestamp;

use super::Loaded;
use crate::drivers::SchemaCache;
use crate::formats::resource::Selectors;
use crate::formats::{Definition, Resource, Settings, read_stored};
use crate::model::{Kind, Reference};
use crate::select::{self, Selection, SelectionRequest};
use crate::source::Diagnostic;
use crate::store::{self, Page, Store, StoredResource};
use crate::validate;

/// As on the command line, so that a stray letter selects nothing.
const SHORTEST_PREFIX: usize = 3;
/// Every stored resource has it, as in E2Engine.
const VERSION: &str = "1.0.0";
const USUAL_MAX_TESTS: usize = 1000;

pub fn storable(resource: &Resource) -> StoredResource {
    let now = Timestamp::now();
    StoredResource {
        kind: resource.kind(),
        identity: resource.identity.clone(),
        version: VERSION.to_owned(),
        description: resource.description.clone(),
        origin: resource.span.source.path.clone(),
        text: resource.text(),
        created_at: now,
        updated_at: now,
    }
}

/// A stored test or suite in a stored environment, checked as files are.
pub fn load(
    store: &Store,
    (kind, reference, environment): (Kind, &str, &str),
    request: &SelectionRequest,
    settings: &Settings,
) -> Loaded {
    let schema_cache = SchemaCache::new(settings.buf_token.clone());
    let mut selection = select_from(store, kind, reference, environment, request)
        .unwrap_or_else(|problems| Selection { problems, ..Selection::default() });
    let Selection { plan, problems, .. } = &mut selection;
    if !problems.iter().any(Diagnostic::is_error) {
        let found = validate::check_plan(plan, &[], &schema_cache);
        validate::refuse_unsound_cases(plan, &found);
        problems.extend(found.into_iter().map(|problem| problem.diagnostic).filter(|problem| !problem.is_error()));
        problems.extend(validate::check_flags(plan, &[]));
    }
    plan.overrides = request.overrides.clone();
    Loaded { selection, schema_cache }
}

fn select_from(
    store: &Store,
    kind: Kind,
    reference: &str,
    environment: &str,
    request: &SelectionRequest,
) -> Result<Selection, Vec<Diagnostic>> {
    let find = |kind, reference| read(&store.resource(kind, reference).map_err(|cause| vec![cause.into()])?);
    let subject = find(kind, reference)?;
    let environment = find(Kind::Environment, environment)?;
    let (tests, warnings) = tests_of(&subject, store)?;
    let request = SelectionRequest { max_tests: request.max_tests.or(Some(USUAL_MAX_TESTS)), ..request.clone() };
    let mut selection = select::select_stored(&subject, &tests, &environment, &request);
    selection.problems.extend(warnings);
    // The store cannot tell which other tests use a recording.
    let services = selection.plan.environments(&[]).flat_map(|environment| &environment.services);
    selection.plan.shared_recordings =
        services.filter_map(|service| Some(service.recording.as_ref()?.path.clone())).collect();
    selection.declared_secrets =
        tests.iter().chain([&subject, &environment]).map(Resource::variables).cloned().collect();
    Ok(selection)
}

/// A suite's selectors are resolved now. Also gives their warnings.
fn tests_of(subject: &Resource, store: &Store) -> Result<(Vec<Resource>, Vec<Diagnostic>), Vec<Diagnostic>> {
    match &subject.definition {
        Definition::Suite(suite) if let Some(path) = suite.include.first() => {
            Err(vec![path.span.error("a stored suite cannot include files").help("run the suite's file instead")])
        }
        Definition::Suite(suite) => {
            let everything = Page { order_by: None, descending: false, limit: u32::MAX as usize };
            let all = store.resources(Kind::Test, &everything).map_err(|cause| vec![cause.into()])?;
            let all: Vec<Resource> = all.iter().map(read).collect::<Result<_, _>>()?;
            let mut problems = Vec::new();
            let selectors = spelt_out(&suite.selectors, store, &mut problems).map_err(|cause| vec![cause.into()])?;
            let selected = selectors.resolve(&all, &mut problems);
            if problems.iter().any(Diagnostic::is_error) {
                return Err(problems);
            }
            Ok((selected.into_iter().map(|place| all[place].clone()).collect(), problems))
        }
        Definition::Test(test, _) if test.rows.len() > 1 => {
            let problem = test.span.error("this test has one execution for each data row");
            Err(vec![problem.help("run it through a suite, or as a file")])
        }
        _ => Ok((vec![subject.clone()], Vec::new())),
    }
}

/// An id or a name is a reference, as on the command line. One that fits a single test becomes that test's id.
fn spelt_out(written: &Selectors, store: &Store, problems: &mut Vec<Diagnostic>) -> Result<Selectors, store::Error> {
    let mut selectors = Selectors { tags: written.tags.clone(), ..Selectors::default() };
    let mut found = Vec::new();
    for (references, unresolved) in [(&written.ids, &mut selectors.ids), (&written.names, &mut selectors.names)] {
        for reference in references {
            let may_be_prefix = reference.name.chars().count() >= SHORTEST_PREFIX;
            let fitting =
                if may_be_prefix { store.resources_fitting(Kind::Test, &reference.name)? } else { Vec::new() };
            match fitting.as_slice() {
                [] => unresolved.push(reference.clone()),
                [only] => found.push(Reference { name: only.identity.id.clone(), ..reference.clone() }),
                _ => problems.push(reference.span.error(format!("more than one test fits `{}`", reference.name))),
            }
        }
    }
    selectors.ids.extend(found);
    Ok(selectors)
}

fn read(stored: &StoredResource) -> Result<Resource, Vec<Diagnostic>> {
    read_stored(stored.kind, stored.identity.clone(), &stored.origin, &stored.text)
}
