//! Server reflection, as a client and as a server. Versions v1 and v1alpha have the same messages.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use futures_util::{StreamExt, stream};
use http::{HeaderMap, Request};
use hyper::body::Frame;
use prost::{Message, Oneof};
use prost_reflect::{DescriptorPool, FileDescriptor};

use super::{Channel, Messages, decoded, respond, status};
use crate::message::grpc::{Code, frame, unframe};
use crate::message::{Headers, Status};
use crate::net::{Stream, TransportError, scripted};
use crate::schema::{self, ProtoFile};

const PATHS: [&str; 2] = [
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
];
/// A server that always names further imports must not keep us for ever.
const MAX_IMPORT_DEPTH: usize = 100;

#[derive(Clone, Message)]
struct Question {
    #[prost(oneof = "Topic", tags = "3, 4, 5, 6, 7")]
    topic: Option<Topic>,
}

#[derive(Clone, Oneof)]
enum Topic {
    #[prost(string, tag = "3")]
    File(String),
    #[prost(string, tag = "4")]
    Symbol(String),
    #[prost(message, tag = "5")]
    Extension(Extension),
    #[prost(string, tag = "6")]
    ExtensionsOf(String),
    #[prost(string, tag = "7")]
    Services(String),
}

#[derive(Clone, Message)]
struct Extension {
    #[prost(string, tag = "1")]
    extended: String,
    #[prost(int32, tag = "2")]
    number: i32,
}

#[derive(Message)]
struct Extensions {
    #[prost(string, tag = "1")]
    extended: String,
    #[prost(int32, repeated, tag = "2")]
    numbers: Vec<i32>,
}

#[derive(Message)]
struct Answer {
    #[prost(message, tag = "2")]
    question: Option<Question>,
    #[prost(message, tag = "4")]
    files: Option<Files>,
    #[prost(message, tag = "5")]
    extensions: Option<Extensions>,
    #[prost(message, tag = "6")]
    services: Option<Services>,
    #[prost(message, tag = "7")]
    error: Option<Refusal>,
}

#[derive(Message)]
struct Files {
    #[prost(bytes = "vec", repeated, tag = "1")]
    descriptors: Vec<Vec<u8>>,
}

#[derive(Message)]
struct Services {
    #[prost(message, repeated, tag = "1")]
    services: Vec<Named>,
}

#[derive(Message)]
struct Named {
    #[prost(string, tag = "1")]
    name: String,
}

#[derive(Message)]
struct Refusal {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
}

/// The files of every service that the server lists, with their imports and the extensions of their messages.
pub async fn fetch(channel: Channel<'_>, metadata: &HeaderMap) -> Result<Vec<ProtoFile>, TransportError> {
    let ask = async |path, topics: Vec<Topic>| {
        let framed = topics.into_iter().flat_map(|topic| frame(&Question { topic: Some(topic) }.encode_to_vec()));
        channel.call(path, metadata.clone(), framed.collect()).await
    };
    let list = || vec![Topic::Services(String::new())];
    let mut path = PATHS[0];
    let mut listed = ask(path, list()).await?;
    if listed.status == Status::Grpc(Code::UNIMPLEMENTED) {
        path = PATHS[1];
        listed = ask(path, list()).await?;
    }
    let Some(Services { services }) = decoded::<Answer>(&listed).pop().and_then(|answer| answer.services) else {
        let authority = channel.origin.authority().to_owned();
        return Err(TransportError::ReflectionRefused { authority, status: listed.status });
    };
    let mut wanted: Vec<_> = services.into_iter().map(|service| Topic::Symbol(service.name)).collect();
    let mut files = BTreeMap::new();
    for _ in 0..MAX_IMPORT_DEPTH {
        let answers = decoded::<Answer>(&ask(path, wanted).await?);
        let descriptors = answers.into_iter().flat_map(|answer| answer.files).flat_map(|files| files.descriptors);
        let mut extendable = Vec::new();
        let known = files.len();
        for file in descriptors.flat_map(|bytes| schema::decode_file(&bytes)) {
            if let Entry::Vacant(slot) = files.entry(file.name().to_owned()) {
                extendable.extend(file.extendable_messages().into_iter().map(Topic::ExtensionsOf));
                slot.insert(file);
            }
        }
        let missing = files.values().flat_map(ProtoFile::imports).filter(|name| !files.contains_key(*name));
        wanted = missing.cloned().map(Topic::File).collect();
        // No import leads to the file of an extension. A server need not list them, so a refusal is no error.
        if !extendable.is_empty() {
            let lists =
                decoded::<Answer>(&ask(path, extendable).await?).into_iter().flat_map(|answer| answer.extensions);
            for Extensions { extended, numbers } in lists {
                let topic = |number| Topic::Extension(Extension { extended: extended.clone(), number });
                wanted.extend(numbers.into_iter().map(topic));
            }
        }
        if wanted.is_empty() || files.len() == known {
            break;
        }
    }
    Ok(files.into_values().collect())
}

pub fn is_asked_by(path: &str) -> bool {
    PATHS.contains(&path)
}

/// Answers each question as it arrives.
pub fn answer(request: Request<Stream>, pool: DescriptorPool, services: Vec<String>) -> http::Response<Stream> {
    let metadata = Headers::from(request.headers());
    let questions = stream::unfold(Messages::new(request.into_body()), async |mut all| Some((all.next().await?, all)));
    let answers = questions.map(move |framed| {
        let message = unframe(&framed, &metadata).ok().and_then(|mut messages| messages.pop()).unwrap_or_default();
        let answer = look_up(Question::decode(message).unwrap_or_default(), &pool, &services);
        Ok(Frame::data(frame(&answer.encode_to_vec())))
    });
    respond(HeaderMap::new(), scripted(answers.chain(stream::iter([Ok(Frame::trailers(status(Code::OK, "")))]))))
}

fn look_up(question: Question, pool: &DescriptorPool, services: &[String]) -> Answer {
    let mut answer = Answer { question: Some(question.clone()), ..Answer::default() };
    let file = match question.topic {
        Some(Topic::Services(_)) => {
            let services = services.iter().map(|name| Named { name: name.clone() }).collect();
            return Answer { services: Some(Services { services }), ..answer };
        }
        Some(Topic::File(name)) => pool.get_file_by_name(&name),
        Some(Topic::Symbol(name)) => file_of(&name, pool).or_else(|| file_of(name.rsplit_once('.')?.0, pool)),
        Some(Topic::Extension(Extension { extended, number })) => {
            let message = pool.get_message_by_name(&extended);
            message.and_then(|message| message.get_extension(number as u32)).map(|extension| extension.parent_file())
        }
        Some(Topic::ExtensionsOf(extended)) if let Some(message) = pool.get_message_by_name(&extended) => {
            let numbers = message.extensions().map(|extension| extension.number() as i32).collect();
            return Answer { extensions: Some(Extensions { extended, numbers }), ..answer };
        }
        Some(Topic::ExtensionsOf(_)) | None => None,
    };
    match file {
        Some(file) => answer.files = Some(with_imports(file)),
        None => answer.error = Some(Refusal { code: Code::NOT_FOUND.number().into(), message: "not found".to_owned() }),
    }
    answer
}

fn file_of(symbol: &str, pool: &DescriptorPool) -> Option<FileDescriptor> {
    let service = pool.get_service_by_name(symbol).map(|service| service.parent_file());
    service
        .or_else(|| pool.get_message_by_name(symbol).map(|message| message.parent_file()))
        .or_else(|| pool.get_enum_by_name(symbol).map(|names| names.parent_file()))
        .or_else(|| pool.get_extension_by_name(symbol).map(|extension| extension.parent_file()))
}

fn with_imports(file: FileDescriptor) -> Files {
    let mut files = vec![file];
    let mut visited = 0;
    while let Some(next) = files.get(visited).cloned() {
        visited += 1;
        let fresh: Vec<_> = next.dependencies().filter(|import| !files.contains(import)).collect();
        files.extend(fresh);
    }
    Files { descriptors: files.iter().map(schema::published).collect() }
}
