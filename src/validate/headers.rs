use crate::pattern::{Check, Subject};
use crate::source::Diagnostic;

pub fn refuse_unfit_header(check: &Check) -> Result<(), Diagnostic> {
    match &check.subject {
        Subject::Header(name) if http::HeaderName::from_bytes(name.as_bytes()).is_err() => {
            let plain = name.trim_matches([':', ' ']).replace(' ', "-");
            let problem = check.pattern.span().error(format!("`{name}` is not a header name, so no message has it"));
            Err(problem.help(format!("write it like `{plain}`")))
        }
        _ => Ok(()),
    }
}
