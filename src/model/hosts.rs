//! The hard-coded hosts that a service answers for.

use url::Host;

use crate::source::Diagnostic;

/// A host, or with `*.` all hosts below one. Any port fits.
#[derive(Clone, Debug, PartialEq)]
pub struct HostPattern {
    /// In the form that a URL has.
    name: String,
    is_wildcard: bool,
}

impl HostPattern {
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let below = text.strip_prefix("*.");
        match Host::parse(below.unwrap_or(text).trim_end_matches('.')) {
            Ok(host) if !host.to_string().contains(['*', '{']) => {
                Ok(Self { name: host.to_string(), is_wildcard: below.is_some() })
            }
            _ => Err(Diagnostic::error(format!("`{text}` is not a host"))
                .help("write it without a scheme, a port and a path, like `api.example.test` or `*.example.test`")),
        }
    }

    /// `None` if `host` does not fit. Of several patterns that it fits, the most exact has the greatest.
    pub fn exactness_for(&self, host: &str) -> Option<usize> {
        let start = host.trim_end_matches('.').strip_suffix(&self.name)?;
        (if self.is_wildcard { start.ends_with('.') } else { start.is_empty() }).then_some(self.name.len())
    }
}
