use std::path::{Path, PathBuf};

use miette::Diagnostic as _;
use prost::Message;
use prost_reflect::DescriptorPool;
use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::prost_types::{
    DescriptorProto, FieldDescriptorProto, FileDescriptorProto, FileDescriptorSet, MethodDescriptorProto,
    ServiceDescriptorProto,
};
use protox::file::{ChainFileResolver, File, FileResolver, GoogleFileResolver, IncludeFileResolver};

use crate::limits;
use crate::source::{Diagnostic, Source, shown};

pub const SCALAR_TYPES: [&str; 9] =
    ["string", "bool", "int32", "int64", "uint32", "uint64", "float", "double", "bytes"];

/// Compiles `.proto` files. The well-known types are built in.
pub fn compile_files(files: &[PathBuf], import_paths: &[PathBuf]) -> Result<DescriptorPool, Diagnostic> {
    let mut canonical = Vec::new();
    for file in files {
        let unreadable = |cause| Diagnostic::error(format!("cannot read the proto file {}: {cause}", shown(file)));
        canonical.push(file.canonicalize().map_err(unreadable)?);
    }
    let own_folders = canonical.iter().filter_map(|file| file.parent().map(PathBuf::from));
    let folders = Folders(import_paths.iter().filter_map(|path| path.canonicalize().ok()).chain(own_folders).collect());
    let mut resolver = ChainFileResolver::new();
    resolver.add(folders.clone());
    resolver.add(GoogleFileResolver::new());
    let compile = || Ok(protox::Compiler::with_file_resolver(resolver).open_files(&canonical)?.descriptor_pool());
    let pool = compile().map_err(|error| located(&error, &folders))?;
    // An `Any` can hold a well-known type that no file imports.
    link_files(pool.file_descriptor_protos().cloned().collect())
}

/// Where imports are looked for. A `.proto` file is decoded and limited like any other file.
#[derive(Clone)]
struct Folders(Vec<PathBuf>);

impl Folders {
    fn find(&self, name: &str) -> Option<PathBuf> {
        self.0.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
    }
}

impl FileResolver for Folders {
    fn resolve_path(&self, path: &Path) -> Option<String> {
        let mut names = self.0.iter().flat_map(|folder| IncludeFileResolver::new(folder.clone()).resolve_path(path));
        names.find(|name| self.find(name).is_some_and(|found| found == path))
    }

    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        let path = self.find(name).ok_or_else(|| protox::Error::file_not_found(name))?;
        let source = Source::read(&path, &limits::FILE_SIZE).map_err(|problem| protox::Error::new(problem.message))?;
        File::from_source(name, &source.text)
    }
}

/// Points at the line of the `.proto` file, where the compiler names one.
fn located(error: &protox::Error, folders: &Folders) -> Diagnostic {
    let problem = Diagnostic::error(format!("the proto does not compile: {error}"));
    let span = || {
        let label = error.labels()?.last()?;
        let source = Source::read(&folders.find(error.file()?)?, &limits::FILE_SIZE).ok()?;
        Some(source.span(label.offset()..label.offset() + label.len()))
    };
    Diagnostic { span: span(), help: error.help().map(|help| help.to_string()), ..problem }
}

/// Reads a binary `FileDescriptorSet`.
pub fn decode_set(bytes: &[u8]) -> Result<DescriptorPool, Diagnostic> {
    let set = FileDescriptorSet::decode(bytes)
        .map_err(|cause| Diagnostic::error(format!("this is not a protobuf descriptor set: {cause}")))?;
    link_files(set.file)
}

/// Links descriptors that come in any order, and may leave out the well-known types.
pub fn link_files(files: Vec<FileDescriptorProto>) -> Result<DescriptorPool, Diagnostic> {
    let mut pool = DescriptorPool::global();
    pool.add_file_descriptor_protos(files)
        .map_err(|cause| Diagnostic::error(format!("the proto is not valid: {cause}")))?;
    Ok(pool)
}

/// A unary proto3 service that is written out in a resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ServiceSpec {
    pub package: String,
    pub name: String,
    pub methods: Vec<MethodSpec>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MethodSpec {
    pub name: String,
    pub request: Vec<FieldSpec>,
    pub response: Vec<FieldSpec>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldSpec {
    pub name: String,
    /// One of [`SCALAR_TYPES`].
    pub scalar: &'static str,
    pub repeated: bool,
}

impl ServiceSpec {
    pub fn compile(&self) -> Result<DescriptorPool, Diagnostic> {
        let messages = self.methods.iter().flat_map(|method| {
            [message(&method.name, "Request", &method.request), message(&method.name, "Response", &method.response)]
        });
        let methods = self.methods.iter().map(|method| MethodDescriptorProto {
            name: Some(method.name.clone()),
            input_type: Some(format!(".{}.{}Request", self.package, method.name)),
            output_type: Some(format!(".{}.{}Response", self.package, method.name)),
            ..Default::default()
        });
        link_files(vec![FileDescriptorProto {
            name: Some("inline.proto".to_owned()),
            package: Some(self.package.clone()),
            message_type: messages.collect(),
            service: vec![ServiceDescriptorProto {
                name: Some(self.name.clone()),
                method: methods.collect(),
                options: None,
            }],
            syntax: Some("proto3".to_owned()),
            ..Default::default()
        }])
    }
}

/// Fields are numbered by their place in the list.
fn message(method: &str, suffix: &str, fields: &[FieldSpec]) -> DescriptorProto {
    let fields = fields.iter().zip(1..).map(|(field, number)| FieldDescriptorProto {
        name: Some(field.name.clone()),
        number: Some(number),
        label: Some(if field.repeated { Label::Repeated } else { Label::Optional }.into()),
        r#type: Type::from_str_name(&format!("TYPE_{}", field.scalar.to_uppercase())).map(Into::into),
        ..Default::default()
    });
    DescriptorProto { name: Some(format!("{method}{suffix}")), field: fields.collect(), ..Default::default() }
}
