use crate::value::{self, Path, Segment, Value};

const MAX_DIFFERENCES: usize = 20;

/// One place where two documents differ. `None` is a key or an item that is not there.
#[derive(Clone, Debug)]
pub struct Difference {
    pub path: Path,
    pub expected: Option<Value>,
    pub actual: Option<Value>,
}

/// Empty unless both are objects or both are arrays.
pub fn differences(expected: &Value, actual: &Value, at: &Path) -> Vec<Difference> {
    let mut found = Vec::new();
    descend(expected, actual, at, &mut found);
    found
}

/// Whether the two have parts to compare.
fn descend(expected: &Value, actual: &Value, at: &Path, found: &mut Vec<Difference>) -> bool {
    let parts: Vec<_> = match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => {
            let keys = expected.keys().chain(actual.keys().filter(|key| !expected.contains_key(*key)));
            keys.map(|key| (Segment::Key(key.clone()), expected.get(key), actual.get(key))).collect()
        }
        (Value::Array(expected), Value::Array(actual)) => (0..expected.len().max(actual.len()))
            .map(|index| (Segment::Index(index as i64), expected.get(index), actual.get(index)))
            .collect(),
        _ => return false,
    };
    for (segment, expected, actual) in parts {
        if found.len() == MAX_DIFFERENCES {
            break;
        }
        let path = Path(at.0.iter().cloned().chain([segment]).collect());
        let is_explained = match expected.zip(actual) {
            Some((left, right)) => value::equal(left, right) || descend(left, right, &path, found),
            None => false,
        };
        if !is_explained {
            found.push(Difference { path, expected: expected.cloned(), actual: actual.cloned() });
        }
    }
    true
}
