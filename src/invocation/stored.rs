//! Resources on their way into the store, and from there into a plan.

use jiff::Timestamp;

use crate::files::select::{self, Request};
use crate::files::{Definition, Resource, read_stored};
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

/// The plan for a stored test or suite in a stored environment. A suite's selectors are resolved now.
pub fn plan(
    store: &Store,
    kind: Kind,
    reference: &str,
    environment: &str,
    request: &Request,
) -> Result<Plan, Vec<Diagnostic>> {
    let find = |kind, reference| read(&store.resource(kind, reference).map_err(|cause| vec![cause.into()])?);
    let (subject, environment) = (find(kind, reference)?, find(Kind::Environment, environment)?);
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
            let labels: Vec<_> =
                all.iter().flat_map(Resource::test).map(|test| (&test.identity, &test.tags[..])).collect();
            let mut problems = Vec::new();
            let selected = suite.selectors.resolve(&labels, &mut problems);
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
    let request = Request { max_tests: request.max_tests.or(Some(USUAL_MAX_TESTS)), ..request.clone() };
    select::select_stored(&subject, &tests, &environment, &request)
}

fn read(stored: &StoredResource) -> Result<Resource, Vec<Diagnostic>> {
    read_stored(stored.kind, stored.identity.clone(), &stored.origin, &stored.text)
}
