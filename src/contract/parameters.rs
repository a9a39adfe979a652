//! Checks parameters and headers, and judges text against a schema.

use itertools::Itertools;

use super::document::below;
use super::operation::{Parameter, ParameterPlace};
use super::schemas::SchemaId;
use super::shape::{ValueKind, ValueShape};
use super::style::{NamedTexts, ParameterStyle, repeated};
use super::violation::{Violation, severity};
use super::written::{Written, escaped};
use super::{Breach, Contract, Side};
use crate::mask::{MASK, is_credential};
use crate::message::Headers;
use crate::source::Diagnostic;

impl Contract {
    pub(super) fn shape(&self, schema: Option<SchemaId>, side: Side) -> ValueShape<'_> {
        let written = schema.map(|schema| self.document.at(self.schemas(side).pointer(schema)));
        ValueShape::of(&self.document, written.as_slice())
    }

    /// `is_spare` tells the names that no parameter claims.
    pub(super) fn check_parameter(
        &self,
        parameter: &Parameter,
        pairs: &NamedTexts,
        is_spare: &dyn Fn(&str) -> bool,
        side: Side,
    ) -> Vec<Breach> {
        let Parameter { name, pointer, .. } = parameter;
        let breach = |rule, what| vec![self.breach(side, rule, format!("{parameter} {what}"), &below(pointer, rule))];
        let is_empty = pairs.get(name).is_some_and(|texts| texts.iter().all(String::is_empty));
        let found = parameter.style.unwrap_or(ParameterStyle::Deep).find(
            name,
            &self.shape(parameter.schema, side),
            pairs,
            is_spare,
        );
        match found {
            _ if is_empty && parameter.may_be_empty => Vec::new(),
            Ok(None) if parameter.is_required => breach("required", "is missing".to_owned()),
            Ok(None) => Vec::new(),
            _ if parameter.style.is_none() => {
                vec![self.undecided(side, "style", format!("the style of {parameter} is unknown"), pointer)]
            }
            Ok(Some(written)) => self.check_value(parameter, &written, side),
            Err(cause) => breach(
                if parameter.style == Some(ParameterStyle::Json) { "content" } else { "style" },
                cause.to_string(),
            ),
        }
    }

    pub(super) fn check_header(&self, header: &Parameter, headers: &Headers, side: Side) -> Vec<Breach> {
        let shape = self.shape(header.schema, side);
        let lines: Vec<_> = headers.all(&header.name).map(|line| escaped(&line)).collect();
        // It is the one header whose lines cannot be joined.
        if header.name.eq_ignore_ascii_case("set-cookie") && !lines.is_empty() {
            let groups = lines.chunks(if shape.has(ValueKind::List) { lines.len() } else { 1 });
            return groups.flat_map(|group| self.check_value(header, &repeated(group), side)).collect();
        }
        let has_items =
            header.style != Some(ParameterStyle::Json) && (shape.has(ValueKind::List) || shape.has(ValueKind::Object));
        let text = if has_items {
            lines.iter().flat_map(|line| line.split(',')).map(str::trim).join(",")
        } else {
            lines.join(", ")
        };
        let pairs = NamedTexts::from_iter(lines.first().map(|_| (header.name.clone(), vec![text])));
        self.check_parameter(header, &pairs, &|_| false, side)
    }

    fn check_value(&self, parameter: &Parameter, written: &Written, side: Side) -> Vec<Breach> {
        let Some(schema) = parameter.schema else { return Vec::new() };
        let mut judged = match written {
            Written::Json(json) => self.schemas(side).violations(&self.document, schema, json.clone(), |_| true),
            _ => self.judge(written, schema, side),
        };
        if parameter.place == ParameterPlace::Cookie || is_credential(&parameter.name) {
            for violation in judged.iter_mut().flatten() {
                violation.what = format!("{MASK} does not fit");
            }
        }
        self.breaches(judged, &parameter.to_string(), side)
    }

    /// Of the values that the text can mean, the best fit counts.
    pub(super) fn judge(&self, written: &Written, schema: SchemaId, side: Side) -> Result<Vec<Violation>, &Diagnostic> {
        let readings = written.readings(&self.shape(Some(schema), side)).into_iter();
        let judged = readings.map(|reading| self.schemas(side).violations(&self.document, schema, reading, |_| true));
        let judged: Vec<_> = judged.try_collect()?;
        Ok(judged.into_iter().min_by_key(|violations| severity(violations)).unwrap_or_default())
    }

    pub(super) fn breaches(
        &self,
        judged: Result<Vec<Violation>, &Diagnostic>,
        subject: &str,
        side: Side,
    ) -> Vec<Breach> {
        let breach = |Violation { path, rule, what, pointer, is_undecided }| {
            let place = if path.0.is_empty() { String::new() } else { format!(" at ${path}") };
            Breach { is_undecided, ..self.breach(side, &rule, format!("in {subject}{place}, {what}"), &pointer) }
        };
        match judged {
            Ok(violations) => violations.into_iter().map(breach).collect(),
            Err(flaw) => {
                let why = format!("{subject} needs a schema with a flaw: {}", flaw.message);
                let undecided = self.undecided(side, "schema", why, "");
                vec![Breach { span: flaw.span.clone().unwrap_or(undecided.span), ..undecided }]
            }
        }
    }
}
