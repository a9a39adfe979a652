//! Finds a parameter's text among names and values, by its `style` and `explode`.

use indexmap::IndexMap;
use itertools::Itertools;

use super::shape::{ValueKind, ValueShape};
use super::written::{Written, escaped};
use crate::message::percent_decoded;

/// Decoded names, each with its values. Those are still percent-encoded.
pub type NamedTexts = IndexMap<String, Vec<String>>;

/// Of `name[a][b]`. Beyond it, the brackets are part of a name.
const MOST_BRACKETS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum ParameterStyle {
    /// `a,b`. An exploded object is `x=1,y=2`.
    Simple {
        explodes: bool,
    },
    Label {
        explodes: bool,
    },
    Matrix {
        explodes: bool,
    },
    /// A list repeats the name, and each member of an object goes by its own.
    Exploded,
    Delimited(char),
    /// `name[x]=1`.
    Deep,
    Json,
    /// The text as it is.
    Whole,
}

/// Text that does not have the form of its style.
#[derive(Debug, thiserror::Error)]
pub enum Misspelt {
    #[error("must start with `{0}`")]
    Start(String),
    #[error("is repeated, but its style has one value")]
    Repeated,
    #[error("is not valid JSON: {0}")]
    Json(#[from] serde_json::Error),
}

pub fn grouped(pairs: impl IntoIterator<Item = (String, String)>) -> NamedTexts {
    let mut groups = NamedTexts::new();
    for (name, text) in pairs {
        groups.entry(name).or_default().push(text);
    }
    groups
}

/// Of a query or a URL-encoded form.
pub fn form_pairs(text: &str) -> NamedTexts {
    pairs_in(&text.replace('+', "%20"), '&')
}

pub fn pairs_in(text: &str, separator: char) -> NamedTexts {
    let pairs = text.split(separator).map(str::trim).filter(|pair| !pair.is_empty());
    let split = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    grouped(split.map(|(name, text)| (percent_decoded(name).into_owned(), text.to_owned())))
}

impl ParameterStyle {
    pub fn named(name: &str, explode: Option<bool>) -> Option<Self> {
        let explodes = explode.unwrap_or(name == "form");
        Some(match name {
            "simple" => Self::Simple { explodes },
            "label" => Self::Label { explodes },
            "matrix" => Self::Matrix { explodes },
            "form" | "spaceDelimited" | "pipeDelimited" if explodes => Self::Exploded,
            "form" => Self::Delimited(','),
            "spaceDelimited" => Self::Delimited(' '),
            "pipeDelimited" => Self::Delimited('|'),
            "deepObject" => Self::Deep,
            _ => return None,
        })
    }

    /// Whether the pair named `key` is part of the parameter `name`.
    pub fn claims(self, name: &str, shape: &ValueShape, key: &str) -> bool {
        match self {
            _ if key == name => true,
            Self::Deep => key.strip_prefix(name).is_some_and(|rest| rest.starts_with('[') && rest.ends_with(']')),
            Self::Exploded => shape.has(ValueKind::Object) && shape.declares(key),
            _ => false,
        }
    }

    /// `None` if it was not sent. `is_spare` tells the names that nothing else claims, which a free-form object takes.
    pub fn find(
        self,
        name: &str,
        shape: &ValueShape,
        pairs: &NamedTexts,
        is_spare: &dyn Fn(&str) -> bool,
    ) -> Result<Option<Written>, Misspelt> {
        let own = pairs.get(name);
        if self == Self::Exploded && shape.has(ValueKind::Object) && (own.is_none() || shape.declares(name)) {
            let is_member = |key: &str| shape.declares(key) || shape.is_free_form() && is_spare(key);
            let members = pairs.iter().filter(|(key, _)| is_member(key));
            let members: Vec<_> = members.map(|(key, texts)| (key.clone(), repeated(texts))).collect();
            return Ok((!members.is_empty()).then_some(Written::Members(members)));
        }
        if self == Self::Deep && own.is_none() {
            let members = pairs.iter().filter(|(key, _)| self.claims(name, shape, key));
            let members: Vec<_> = members.map(|(key, texts)| (&key[name.len()..], texts.as_slice())).collect();
            return Ok((!members.is_empty()).then(|| nested(members, shape, 0)));
        }
        let Some(texts) = own else { return Ok(None) };
        let joined =
            |text: &str, separator, has_equals| Written::Joined { text: text.to_owned(), separator, has_equals };
        Ok(Some(match (self, texts.as_slice()) {
            (Self::Exploded | Self::Deep, _) => repeated(texts),
            (Self::Whole, [text]) => Written::Text(text.clone()),
            (Self::Json, [text]) => Written::Json(serde_json::from_str(&percent_decoded(text))?),
            (Self::Delimited(separator), [text]) => joined(text, separator, false),
            (Self::Simple { explodes }, [text]) => joined(text, ',', explodes),
            (Self::Label { explodes }, [text]) => {
                let rest = text.strip_prefix('.').ok_or_else(|| Misspelt::Start(".".to_owned()))?;
                joined(rest, if explodes { '.' } else { ',' }, explodes)
            }
            (Self::Matrix { explodes }, [text]) => matrix(name, shape, text, explodes)?,
            _ => return Err(Misspelt::Repeated),
        }))
    }
}

pub fn repeated(texts: &[String]) -> Written {
    Written::one_or_list(texts.iter().cloned().map(Written::Text).collect())
}

fn matrix(name: &str, shape: &ValueShape, text: &str, explodes: bool) -> Result<Written, Misspelt> {
    let is_spread = explodes && shape.has(ValueKind::Object);
    let wrong_start = || Misspelt::Start(if is_spread { ";".to_owned() } else { format!(";{name}=") });
    let plain = if text.starts_with(';') { text.to_owned() } else { escaped(&percent_decoded(text)) };
    let pairs = pairs_in(plain.strip_prefix(';').ok_or_else(wrong_start)?, ';');
    if is_spread {
        return Ok(Written::Members(pairs.iter().map(|(key, texts)| (key.clone(), repeated(texts))).collect()));
    }
    let style = if explodes { ParameterStyle::Exploded } else { ParameterStyle::Delimited(',') };
    style.find(name, shape, &pairs, &|_| false)?.filter(|_| pairs.len() == 1).ok_or_else(wrong_start)
}

/// Each entry has the brackets that are left of its name, such as `[a][0]`.
fn nested(entries: Vec<(&str, &[String])>, shape: &ValueShape, depth: usize) -> Written {
    if let [("", texts)] = entries[..] {
        return repeated(texts);
    }
    if let [("[]", texts)] = entries[..] {
        return Written::List(texts.iter().cloned().map(Written::Text).collect());
    }
    let mut groups = IndexMap::<&str, Vec<_>>::new();
    for (brackets, texts) in entries {
        let first = brackets.strip_prefix('[').and_then(|open| open.split_once(']')).filter(|_| depth < MOST_BRACKETS);
        let (key, rest) = first.unwrap_or((brackets, ""));
        groups.entry(key).or_default().push((rest, texts));
    }
    let place_of = |key: &str| if key.is_empty() { Some(0) } else { key.parse::<usize>().ok() };
    let inner = |group: Vec<(&str, &[String])>, shape: ValueShape| match group.iter().all(|(rest, _)| rest.is_empty()) {
        true => repeated(&group.iter().flat_map(|(_, texts)| texts.iter().cloned()).collect::<Vec<_>>()),
        false => nested(group, &shape, depth + 1),
    };
    if shape.has(ValueKind::List) && groups.keys().all(|key| place_of(key).is_some()) {
        let items = groups.into_iter().sorted_by_key(|(key, _)| place_of(key)).enumerate();
        return Written::List(items.map(|(place, (_, group))| inner(group, shape.item(place))).collect());
    }
    Written::Members(groups.into_iter().map(|(key, group)| (key.to_owned(), inner(group, shape.member(key)))).collect())
}
