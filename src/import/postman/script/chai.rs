//! The chains that follow `pm.expect(...)`.

use serde_json::json;

use super::Translator;
use super::term::{Chain, Term};
use crate::import::expectations::shortest;
use crate::import::postman::effects::Claim;
use crate::value::Value;

const FILLERS: &str = "to be been is that which and has have with at of same but does still also a an itself own";
/// They change the meaning of what follows.
const FLAGS: [&str; 7] = ["not", "deep", "nested", "any", "all", "ordered", "include"];

impl Chain {
    pub(super) fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    /// For a value that the chain goes on with.
    fn about(&self, subject: Term) -> Self {
        Self { subject, words: self.words.clone() }
    }
}

impl Translator<'_> {
    /// A word without brackets.
    pub(super) fn chai_word(&mut self, mut chain: Chain, word: &str) -> Option<Term> {
        let word = canonical(word);
        let subject = &chain.subject.clone();
        let claim = match word {
            _ if FILLERS.split(' ').any(|filler| filler == word) => Claim::Always(!chain.has("not")),
            _ if let Some(flag) = FLAGS.into_iter().find(|flag| *flag == word) => {
                chain.words.extend((!chain.has(flag)).then_some(flag));
                Claim::Always(!chain.has("not"))
            }
            // That the body is JSON is no claim, so it has no opposite.
            "json" if chain.has("not") => return None,
            _ if is_response(subject) => self.response_word(word)?,
            "ok" => self.truthy(subject)?,
            "true" | "false" => self.equals(subject, &Term::constant(word == "true"))?,
            "null" => self.equals(subject, &Term::Constant(Value::Null))?,
            "undefined" => self.equals(subject, &Term::Undefined)?,
            "exist" => self.equals_loosely(subject, &Term::Undefined)?.not(),
            "empty" => {
                let place = self.place_of(subject)?;
                self.check(Claim::Fits(
                    place,
                    json!({"$len": if chain.has("not") { json!({"$gt": 0}) } else { json!(0) }}),
                ));
                Claim::Always(!chain.has("not"))
            }
            "lengthOf" => {
                return self
                    .member(subject.clone(), "length", false)
                    .map(|length| Term::Assertion(chain.about(length).into()));
            }
            _ => return None,
        };
        Some(self.holds(chain, claim))
    }

    pub(super) fn chai_method(&mut self, chain: Chain, method: &str, arguments: &[Term]) -> Option<Term> {
        let subject = &chain.subject;
        let claim = match (canonical(method), arguments) {
            ("jsonBody", []) if chain.has("not") => return None,
            (method, _) if is_response(subject) => self.response_method(method, arguments)?,
            ("oneOf" | "members" | "include", [wanted, ..]) if !chain.has("deep") && holds_written_out(wanted) => {
                return None;
            }
            ("equal", [other, ..]) if !chain.has("deep") => self.equals_strictly(subject, other)?,
            ("equal" | "eql", [other, ..]) => self.equals(subject, other)?,
            ("a" | "an", [name, ..]) => self.is_of_type(subject, &name.as_str()?.to_lowercase())?,
            ("instanceOf", [Term::Global(class), ..]) if class == "Array" => self.is_of_type(subject, "array")?,
            ("oneOf", [list @ Term::List(_), ..]) if !chain.has("include") => self.includes(list, subject)?,
            ("match", [Term::Regex(expression), ..]) => self.matches(subject, expression)?,
            ("include", [Term::Record(members, _), ..]) => self.includes_members(&chain, members)?,
            ("include" | "string", [part, ..]) => self.includes(subject, part)?,
            ("property", [key, value @ ..]) => return self.property(&chain, &key.as_constant_text()?, value.first()),
            ("lengthOf", [count, ..]) => {
                let length = self.member(subject.clone(), "length", false)?;
                self.equals(&length, count)?
            }
            ("keys", [Term::List(keys)]) => self.has_keys(&chain, keys)?,
            ("keys", keys) => self.has_keys(&chain, keys)?,
            ("members", [Term::List(items), ..]) => self.has_members(&chain, items)?,
            ("satisfy", [function, ..]) => {
                self.call_function(function, vec![subject.clone()]).and_then(|verdict| self.truthy(&verdict))?
            }
            ("jsonSchema", [schema, ..]) => self.fits_schema(subject, schema)?,
            (method, bounds) => self.is_in_range(subject, method, bounds)?,
        };
        Some(self.holds(chain, claim))
    }

    fn holds(&mut self, chain: Chain, claim: Claim) -> Term {
        self.check(claim.negated_if(chain.has("not")));
        Term::Assertion(chain.into())
    }

    fn is_of_type(&mut self, subject: &Term, name: &str) -> Option<Claim> {
        match name {
            "undefined" => self.equals(subject, &Term::Undefined),
            "string" | "number" | "boolean" | "array" | "object" | "null" => self.fits(subject, json!({"$is": name})),
            _ => None,
        }
    }

    fn is_in_range(&mut self, subject: &Term, method: &str, bounds: &[Term]) -> Option<Claim> {
        // It throws for what is no number, also under `not`.
        if subject.is_text() {
            return None;
        }
        if let Term::Place(place) = subject {
            self.assume_present(place);
        }
        let (least, most) = match (method, bounds) {
            ("$gt" | "$gte" | "$lt" | "$lte", [bound, ..]) => return self.compare(method, subject, bound),
            ("within", [least, most, ..]) => (least.clone(), most.clone()),
            ("closeTo", [middle, reach, ..]) => {
                let (middle, reach) = (middle.as_constant()?.as_f64()?, reach.as_constant()?.as_f64()?);
                (Term::of_number(middle - reach)?, Term::of_number(middle + reach)?)
            }
            _ => return None,
        };
        let pattern = json!({"$gte": self.operand(&least)?, "$lte": self.operand(&most)?});
        self.fits(subject, pattern)
    }

    /// The chain goes on with the member.
    fn property(&mut self, chain: &Chain, key: &str, wanted: Option<&Term>) -> Option<Term> {
        let keys: Vec<&str> = if chain.has("nested") {
            key.split(['.', '[', ']']).filter(|key| !key.is_empty()).collect()
        } else {
            vec![key]
        };
        let member = (0..)
            .zip(keys)
            .try_fold(chain.subject.clone(), |object, (depth, key)| self.member(object, key, depth > 0))?;
        let claim = match wanted {
            // It must be there and be undefined, which nothing in JSON is.
            Some(Term::Undefined) => return None,
            Some(wanted) if chain.has("deep") => self.equals(&member, wanted)?,
            Some(wanted) => self.equals_strictly(&member, wanted)?,
            None => self.equals(&member, &Term::Undefined)?.not(),
        };
        Some(self.holds(chain.about(member), claim))
    }

    /// An object that has these members. Under `deep`, a list that has this object will do too.
    fn includes_members(&mut self, chain: &Chain, members: &indexmap::IndexMap<String, Term>) -> Option<Claim> {
        let place = self.place_of(&chain.subject).filter(|_| !chain.has("nested"))?;
        let mut has_member = |(key, wanted): (&String, &Term)| {
            self.member(Term::Place(place.clone()), key, false).and_then(|member| self.equals(&member, wanted))
        };
        let as_object = Claim::all(members.iter().map(&mut has_member).collect::<Option<Vec<_>>>()?);
        if !chain.has("deep") {
            // chai negates each member by itself.
            return (!chain.has("not") || members.len() == 1).then_some(as_object);
        }
        let as_list = self.includes(&Term::Place(place.clone()), &Term::record(members.clone()))?;
        Some(Claim::Fits(place, json!({"$is": "array"})).choosing(as_list, as_object))
    }

    fn has_keys(&mut self, chain: &Chain, keys: &[Term]) -> Option<Claim> {
        let object = Term::Place(self.place_of(&chain.subject)?);
        let each: Vec<_> = keys.iter().map(|key| self.has_key(&object, key.as_str()?)).collect::<Option<_>>()?;
        if chain.has("any") {
            return Some(Claim::any(each));
        }
        let no_other =
            if chain.has("include") { Claim::Always(true) } else { self.fits(&object, json!({"$len": keys.len()}))? };
        Some(Claim::all(each.into_iter().chain([no_other])))
    }

    fn has_members(&mut self, chain: &Chain, items: &[Term]) -> Option<Claim> {
        let list = Term::Place(self.place_of(&chain.subject)?);
        let is_a_list = self.is_of_type(&list, "array")?;
        self.check(is_a_list);
        match (chain.has("include"), chain.has("ordered")) {
            (true, true) => None,
            (true, false) => {
                items.iter().map(|item| self.includes(&list, item)).collect::<Option<Vec<_>>>().map(Claim::all)
            }
            (false, true) => self.equals(&list, &Term::List(items.to_vec())),
            (false, false) => {
                let patterns: Value = items
                    .iter()
                    .map(|item| Some(shortest(&json!({"$eq": self.operand(item)?}))))
                    .collect::<Option<_>>()?;
                self.fits(&list, json!({"$unordered": patterns}))
            }
        }
    }
}

/// Without `deep`, chai would ask for that very list or object, which a pattern cannot.
fn holds_written_out(term: &Term) -> bool {
    match term {
        Term::List(items) => items.iter().any(Term::is_written_out),
        Term::Record(members, _) => members.values().any(Term::is_written_out),
        _ => false,
    }
}

fn is_response(subject: &Term) -> bool {
    matches!(subject, Term::Global(path) if path == "pm.response")
}

/// One name for each of chai's several, or our operator.
fn canonical(word: &str) -> &str {
    match word {
        "equals" | "eq" => "equal",
        "eqls" => "eql",
        "includes" | "contain" | "contains" => "include",
        "length" => "lengthOf",
        "matches" => "match",
        "exists" => "exist",
        "key" => "keys",
        "ownProperty" | "haveOwnProperty" => "property",
        "instanceof" => "instanceOf",
        "satisfies" => "satisfy",
        "approximately" => "closeTo",
        "above" | "gt" | "greaterThan" => "$gt",
        "least" | "gte" | "greaterThanOrEqual" => "$gte",
        "below" | "lt" | "lessThan" => "$lt",
        "most" | "lte" | "lessThanOrEqual" => "$lte",
        other => other,
    }
}
