//! E2Engine's resources. Each file becomes a file with the same resources.

use std::fmt::Write;
use std::path::{Component, Path, PathBuf};

use itertools::Itertools;
use serde_json::json;

use super::parts::Notation;
use super::step::StepRewriter;
use crate::formats::{Definition, Reading, Resource, read_alone, variant};
use crate::import::attachments::Attachments;
use crate::import::folder::{FileContent, Imported, SourceFile};
use crate::import::names::{UniqueNames, file_stem};
use crate::model::{Action, Environment, Fixture, Proto, ProtoSource, Reference, Service, Test};
use crate::schema::ServiceSpec;
use crate::source::{Diagnostic, Span};
use crate::value::{Style, Value, to_yaml};

/// `out` is the new folder. Protos stay where they are, since the service is built from them too.
pub fn convert(sources: &[SourceFile], out: &Path) -> Result<Imported, Diagnostic> {
    let (mut imported, mut proto_names) = (Imported::of("resource"), UniqueNames::default());
    for SourceFile { path, place } in sources {
        let (resources, problems) = read_alone(path, Reading::default());
        problems.into_iter().find(Diagnostic::is_error).map_or(Ok(()), Err)?;
        let place = place.with_extension("yaml");
        let mut file = FileRewriter {
            out,
            place: &place,
            imported: &mut imported,
            proto_names: &mut proto_names,
            gaps: Vec::new(),
        };
        let documents: Vec<_> =
            resources.iter().map(|resource| to_yaml(&file.document(resource), Style::Compact)).collect();
        imported.add_file(place, FileContent::Text(documents.join("---\n")))?;
    }
    Ok(imported)
}

struct FileRewriter<'a> {
    out: &'a Path,
    place: &'a Path,
    imported: &'a mut Imported,
    proto_names: &'a mut UniqueNames,
    gaps: Vec<Span>,
}

impl FileRewriter<'_> {
    fn document(&mut self, resource: &Resource) -> Value {
        let mut document = json!({"seamtest": 1, "kind": resource.kind().name(), "name": resource.identity.name});
        if let Some(description) = &resource.description {
            document["description"] = description.as_str().into();
        }
        match &resource.definition {
            Definition::Environment(environment) => document["services"] = self.services(environment),
            Definition::Test(test, _) => self.add_test(&mut document, test),
            Definition::Suite(suite) => {
                let selectors = &suite.selectors;
                let lists = [("ids", &selectors.ids), ("names", &selectors.names), ("tags", &selectors.tags)];
                for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
                    document["selectors"][key] = list.iter().map(|selector| selector.name.as_str()).collect();
                }
            }
            Definition::Steps(_) => {}
        }
        self.imported.converted += usize::from(self.gaps.is_empty());
        self.imported.left_out.extend(self.gaps.drain(..).map(|gap| format!("{gap}: this has no counterpart")));
        document
    }

    fn add_test(&mut self, document: &mut Value, test: &Test) {
        if !test.tags.is_empty() {
            document["tags"] = test.tags.clone().into();
        }
        for original in test.steps.iter().filter_map(|step| step.action()) {
            let renamed =
                original.calls.entries.iter().map(|call| (call.service.name.clone(), id_of(&call.service))).collect();
            let (notation, mut attachments) = (Notation { renamed }, Attachments::default());
            let mut rewriter =
                StepRewriter { notation: &notation, attachments: &mut attachments, test: self.place, gaps: Vec::new() };
            let mut steps = rewriter.steps(original);
            self.gaps.append(&mut rewriter.gaps);
            if let Action::Grpc(grpc) = &original.action
                && let Some(proto) = &grpc.proto
            {
                match self.proto(proto) {
                    Some(written) => steps[0]["proto"] = written,
                    None => {
                        steps.insert(0, json!({"todo": "save the Buf module's files, and name them under `proto`"}))
                    }
                }
            }
            document["steps"] = steps.into();
        }
    }

    fn services(&mut self, environment: &Environment) -> Value {
        environment.services.iter().filter_map(|service| Some((id_of(&service.id), self.service(service)?))).collect()
    }

    fn service(&mut self, service: &Service) -> Option<Value> {
        let notation = Notation::default();
        let mut written = json!({"address": notation.text(service.address.as_ref()?)});
        if let Some(proto) = &service.proto {
            written["proto"] = self.proto(proto)?;
        }
        if let Some(target) = &service.target {
            written["target"] = notation.text(&target.address).into();
        }
        let (fixtures, gaps): (Vec<_>, Vec<_>) =
            service.fixtures.iter().map(|one| fixture(one, &notation).ok_or(one.when.span.clone())).partition_result();
        self.gaps.extend(gaps);
        if !fixtures.is_empty() {
            written["fixtures"] = fixtures.into();
        }
        Some(written)
    }

    fn proto(&mut self, proto: &Proto) -> Option<Value> {
        let folder = std::path::absolute(self.out.join(self.place).with_file_name("")).ok()?;
        let relative = |paths: &[PathBuf]| -> Value {
            paths
                .iter()
                .map(|path| {
                    Path::new(".")
                        .join(variant::way_between(&folder, &path.canonicalize().unwrap_or(path.clone())))
                        .display()
                        .to_string()
                })
                .collect()
        };
        match &proto.source {
            ProtoSource::Files { files, import_paths } => {
                let own_paths = import_paths.iter().dedup().cloned().collect_vec();
                Some(json!({"files": relative(files), "import_paths": relative(&own_paths), "service": proto.service}))
            }
            ProtoSource::Inline(spec) => {
                let name = Path::new("protos")
                    .join(self.proto_names.numbered(file_stem(&spec.name), "-"))
                    .with_extension("proto");
                let way_up: PathBuf = self.place.components().skip(1).map(|_| Component::ParentDir).collect();
                self.imported.files.push((name.clone(), FileContent::Text(proto_text(spec))));
                Some(way_up.join(name).display().to_string().into())
            }
            _ => {
                self.gaps.push(proto.span.clone());
                None
            }
        }
    }
}

/// E2Engine allows any character in it.
fn id_of(service: &Reference) -> String {
    service.name.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_")
}

fn fixture(fixture: &Fixture, notation: &Notation) -> Option<Value> {
    let reply = fixture.replies.first()?;
    let status = notation.text(reply.status.as_ref()?);
    let mut then = json!({"status": status.parse::<u16>().map_or(status.as_str().into(), Value::from)});
    notation.add_pairs(&mut then, "headers", &reply.headers);
    notation.add_content(&mut then, &reply.content)?;
    Some(json!({"when": notation.request_pattern(&fixture.when)?, "then": then}))
}

fn proto_text(ServiceSpec { package, name, methods }: &ServiceSpec) -> String {
    let mut text = format!("syntax = \"proto3\";\npackage {package};\n\nservice {name} {{\n");
    for method in methods {
        let _ = writeln!(text, "  rpc {0}({0}Request) returns ({0}Response);", method.name);
    }
    text += "}\n";
    for (method, side, fields) in
        methods.iter().flat_map(|method| [(method, "Request", &method.request), (method, "Response", &method.response)])
    {
        let _ = writeln!(text, "\nmessage {}{side} {{", method.name);
        for (number, field) in (1..).zip(fields) {
            let _ = writeln!(
                text,
                "  {}{} {} = {number};",
                if field.repeated { "repeated " } else { "" },
                field.scalar,
                field.name
            );
        }
        text += "}\n";
    }
    text
}
