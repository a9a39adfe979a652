//! Resources on their way into the store, and from there into a plan.

use jiff::Timestamp;

use crate::files::select::{self, SelectionRequest};
use crate::files::{Definition, Resource, read_stored};
use crate::mask::Secrets;
use crate::model::{Kind, Plan};
use crate::source::Diagnostic;
use crate::store::{Page, Store, StoredResource};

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

/// The plan for a stored test or suite in a stored environment. Problems come with the secrets that they could show.
pub fn plan(
    store: &Store,
    kind: Kind,
    reference: &str,
    environment: &str,
    request: &SelectionRequest,
) -> Result<Plan, (Vec<Diagnostic>, Secrets)> {
    let find = |kind, reference| read(&store.resource(kind, reference).map_err(|cause| vec![cause.into()])?);
    let found = find(kind, reference).and_then(|subject| Ok([subject, find(Kind::Environment, environment)?]));
    let found = found.map_err(|problems| (problems, Secrets::default()))?;
    resolve(store, &found, request).map_err(|problems| (problems, super::secrets_of(&found)))
}

/// A suite's selectors are resolved now.
fn resolve(
    store: &Store,
    [subject, environment]: &[Resource; 2],
    request: &SelectionRequest,
) -> Result<Plan, Vec<Diagnostic>> {
    let tests = match &subject.definition {
        Definition::Suite(suite) if let Some(path) = suite.include.first() => {
            return Err(vec![
                path.span.error("a stored suite cannot include files").help("run the suite's file instead"),
            ]);
        }
        Definition::Suite(suite) => {
            let everything = Page { order_by: None, descending: false, limit: u32::MAX as usize };
            let all = store.resources(Kind::Test, &everything).map_err(|cause| vec![cause.into()])?;
            let all: Vec<Resource> = all.iter().map(read).collect::<Result<_, _>>()?;
            let mut problems = Vec::new();
            let selected = suite.selectors.resolve(&all, &mut problems);
            if problems.iter().any(Diagnostic::is_error) {
                return Err(problems);
            }
            selected.into_iter().map(|place| all[place].clone()).collect()
        }
        Definition::Test(test, _) if test.rows.len() > 1 => {
            return Err(vec![
                test.span
                    .error("this test has one execution for each data row")
                    .help("run it through a suite, or as a file"),
            ]);
        }
        _ => vec![subject.clone()],
    };
    let request = SelectionRequest { max_tests: request.max_tests.or(Some(USUAL_MAX_TESTS)), ..request.clone() };
    select::select_stored(subject, &tests, environment, &request)
}

fn read(stored: &StoredResource) -> Result<Resource, Vec<Diagnostic>> {
    read_stored(stored.kind, stored.identity.clone(), &stored.origin, &stored.text)
}
