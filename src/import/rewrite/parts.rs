//! The parts that requests and replies share, in our own notation.

use std::collections::HashMap;

use percent_encoding::utf8_percent_encode;
use serde_json::json;

use crate::import::expectations::both;
use crate::import::step::{add_named, literal_value, route_pattern};
use crate::model::{Content, Pairs};
use crate::pattern::{Check, Comparison, Operator, Pattern, RequestSpec, RouteSpec, Rule, Subject};
use crate::template::{Expr, Template, URL_COMPONENT};
use crate::value::{self, Value};

/// Each method gives `None` for what has no counterpart.
#[derive(Default)]
pub struct Notation {
    /// For the variables whose names cannot stay.
    pub renamed: HashMap<String, String>,
}

impl Notation {
    pub fn name<'a>(&'a self, name: &'a str) -> &'a str {
        self.renamed.get(name).map_or(name, String::as_str)
    }

    /// For a place where no value is escaped.
    pub fn text(&self, template: &Template) -> String {
        self.unescaped(template).replace(" | raw}}", "}}")
    }

    pub fn unescaped(&self, template: &Template) -> String {
        template.source(&|name| self.name(name).to_owned())
    }

    pub fn value(&self, expr: &Expr) -> Value {
        match expr {
            Expr::Value(constant) => literal_value(constant),
            Expr::Text(template) => self.text(template).into(),
            Expr::List(items) => items.iter().map(|item| self.value(item)).collect(),
            Expr::Map(members) => members.iter().map(|(key, member)| (key, self.value(member))).collect(),
        }
    }

    pub fn add_pairs(&self, holder: &mut Value, key: &str, pairs: &Pairs) {
        for (name, values) in &pairs.0 {
            let values = self.value(values);
            for one in values.as_array().map_or(std::slice::from_ref(&values), Vec::as_slice) {
                add_named(&mut holder[key], name, one.clone());
            }
        }
    }

    pub fn add_content(&self, holder: &mut Value, content: &Content) -> Option<()> {
        match content {
            Content::None => {}
            Content::Json(json) => holder["json"] = self.value(json),
            Content::Text(text) => holder["text"] = self.text(text).into(),
            _ => return None,
        }
        Some(())
    }

    /// A fixture's `when`, or an expected call.
    pub fn request_pattern(&self, spec: &RequestSpec) -> Option<Value> {
        let mut written = match &spec.route {
            RouteSpec::Grpc { method, .. } => json!({"grpc": method}),
            RouteSpec::ExactHttp { method, path } => {
                let segments: Vec<_> =
                    path.split('/').map(|segment| utf8_percent_encode(segment, URL_COMPONENT).to_string()).collect();
                route_pattern(method.as_str(), segments.join("/"))
            }
            _ => return None,
        };
        spec.checks.iter().try_for_each(|check| self.add_check(&mut written, check))?;
        Some(written)
    }

    pub fn add_check(&self, holder: &mut Value, check: &Check) -> Option<()> {
        let (key, name, pattern) = match (check.subject.most_likely(), check.pattern.rule()) {
            (Subject::WholeQuery, Rule::Compare(_, Value::Object(parameters))) => {
                return add_whole_query(holder, parameters);
            }
            (Subject::Size, _) if check.field == "message" => ("json", None, json!({"$ne": {}})),
            (Subject::Size, _) => ("text", None, json!({"$ne": ""})),
            (Subject::Status, _) => ("status", None, self.pattern(&check.pattern, true)?),
            (Subject::Text, _) => ("text", None, self.pattern(&check.pattern, true)?),
            (Subject::Header(name), _) => ("headers", Some(name.clone()), self.pattern(&check.pattern, true)?),
            (Subject::Query(name), _) => ("query", Some(name.clone()), self.pattern(&check.pattern, true)?),
            (Subject::Json(path), _) if path.0.is_empty() => ("json", None, self.pattern(&check.pattern, false)?),
            (subject, _) => match subject.json_path_text()? {
                // After a list, a path's `length` counts its items.
                ref path if let Some(list) = path.strip_suffix(".length") => {
                    ("paths", Some(list.to_owned()), json!({"$len": self.pattern(&check.pattern, false)?}))
                }
                path => ("paths", Some(path), self.pattern(&check.pattern, false)?),
            },
        };
        let is_taken =
            holder.get(key).is_some_and(|earlier| name.as_ref().is_none_or(|name| earlier.get(name).is_some()));
        let slot = name.iter().fold(&mut holder[key], |outer, name| &mut outer[name]);
        let as_operators =
            |pattern: &Value| if pattern.is_object() { pattern.clone() } else { json!({"$eq": pattern}) };
        *slot = if is_taken { both(&as_operators(slot), &as_operators(&pattern))? } else { pattern };
        Some(())
    }

    /// `is_for_text` says that the place already takes `5` and `"5"` for the same.
    pub fn pattern(&self, pattern: &Pattern, is_for_text: bool) -> Option<Value> {
        let compared = |comparison: Comparison, operand: Value| match Comparison::NAMED
            .into_iter()
            .find(|(_, known)| *known == comparison)
        {
            _ if comparison == Comparison::Eq && !operand.is_object() && !operand.is_array() => Some(operand),
            named => named.map(|(operator, _)| json!({operator: operand})),
        };
        match pattern.rule() {
            Rule::Loose(inner) if is_for_text => self.pattern(inner, true),
            Rule::Loose(inner) => match inner.rule() {
                Rule::Compare(comparison, Value::String(text)) if let Some(scalar) = value::scalar_in(text) => {
                    match comparison {
                        Comparison::Eq => Some(json!({"$in": [scalar, text]})),
                        Comparison::Ne => Some(json!({"$not": {"$in": [scalar, text]}})),
                        order => compared(*order, scalar),
                    }
                }
                // Its operand's type is not known yet.
                Rule::Unbound(Operator::Compare(_), _) => None,
                _ => self.pattern(inner, false),
            },
            Rule::Compare(comparison, operand) => compared(*comparison, literal_value(operand)),
            Rule::Unbound(Operator::Compare(comparison), operand) => compared(*comparison, self.value(operand)),
            Rule::Unbound(Operator::Regex, Expr::Text(expression)) => {
                Some(json!({"$regex": self.unescaped(expression)}))
            }
            Rule::Regex(expression) => Some(json!({"$regex": literal_value(&expression.as_str().into())})),
            Rule::Exists(exists) => Some(json!({"$exists": exists})),
            Rule::Contains(piece) => Some(json!({"$contains": self.pattern(piece, is_for_text)?})),
            Rule::Unordered(items) => Some(
                json!({"$unordered": items.iter().map(|item| self.pattern(item, is_for_text)).collect::<Option<Value>>()?}),
            ),
            _ => None,
        }
    }
}

/// These parameters, and no other.
fn add_whole_query(holder: &mut Value, parameters: &value::Map) -> Option<()> {
    let mut count = 0;
    for (name, values) in parameters {
        count += values.as_array()?.len();
        holder["query"][name] = literal_value(if values.as_array()?.len() == 1 { &values[0] } else { values });
    }
    let query = if count == 0 { r"\??".to_owned() } else { format!(r"\?[^&]+{}", "&[^&]+".repeat(count - 1)) };
    holder["url"] = json!({"$regex": format!("^[^?]*{query}$")});
    Some(())
}
