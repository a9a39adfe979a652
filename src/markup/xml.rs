use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::{PrefixDeclaration, QName, ResolveResult};
use quick_xml::{NsReader, XmlVersion};

use super::document::{MarkupError, MarkupTree, Name, NodeKind};

pub fn parse(text: &str) -> Result<MarkupTree, MarkupError> {
    let mut reader = NsReader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut document = MarkupTree::new(false);
    loop {
        match reader.read_event().map_err(malformed)? {
            Event::Start(_) if document.depth() == 0 && document.has_an_element() => {
                return Err(malformed("it has more than one top element"));
            }
            Event::Start(tag) | Event::Empty(tag) => open(&mut document, &tag, &reader)?,
            Event::End(_) => document.close_elements(document.depth().saturating_sub(1)),
            Event::Text(text) => add_text(&mut document, &text.xml10_content().map_err(malformed)?)?,
            Event::CData(text) => add_text(&mut document, &text.xml10_content().map_err(malformed)?)?,
            Event::GeneralRef(reference) => {
                let name = reference.decode().map_err(malformed)?;
                let character = reference.resolve_char_ref().map_err(malformed)?.map(String::from);
                let text = character.as_deref().or(resolve_predefined_entity(&name));
                add_text(&mut document, text.ok_or_else(|| malformed(format!("the entity `&{name};` is not known")))?)?;
            }
            Event::Comment(text) => document.add(NodeKind::Comment, None, &text.xml10_content().map_err(malformed)?)?,
            Event::PI(instruction) => {
                let name = Name::plain(String::from_utf8_lossy(instruction.target()));
                document.add(
                    NodeKind::Instruction,
                    Some(name),
                    String::from_utf8_lossy(instruction.content()).trim_start(),
                )?;
            }
            Event::DocType(declarations) if memchr::memmem::find(&declarations, b"<!ENTITY").is_some() => {
                return Err(MarkupError::DeclaresEntities);
            }
            Event::DocType(_) | Event::Decl(_) => {}
            Event::Eof => break,
        }
    }
    if let Some(unclosed) = document.open_names().next_back() {
        return Err(malformed(format!("`<{unclosed}>` is never closed")));
    }
    if document.has_an_element() { Ok(document) } else { Err(malformed("it has no element")) }
}

fn open(document: &mut MarkupTree, tag: &BytesStart, reader: &NsReader<&[u8]>) -> Result<(), MarkupError> {
    document.open_element(name_of(tag.name(), reader.resolver().resolve_element(tag.name()).0)?)?;
    for attribute in tag.attributes() {
        let attribute = attribute.map_err(malformed)?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0).map_err(malformed)?;
        match attribute.key.as_namespace_binding() {
            Some(PrefixDeclaration::Named(prefix)) => {
                document.prefixes.entry(String::from_utf8_lossy(prefix).into_owned()).or_insert(value.into_owned());
            }
            Some(PrefixDeclaration::Default) => {}
            None => {
                let name = name_of(attribute.key, reader.resolver().resolve_attribute(attribute.key).0)?;
                document.add(NodeKind::Attribute, Some(name), &value)?;
            }
        }
    }
    Ok(())
}

fn name_of(written: QName, namespace: ResolveResult) -> Result<Name, MarkupError> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let namespace = match namespace {
        ResolveResult::Bound(namespace) => text(namespace.as_ref()),
        ResolveResult::Unbound => String::new(),
        ResolveResult::Unknown(prefix) => {
            return Err(malformed(format!("the prefix `{}` is not declared", text(&prefix))));
        }
    };
    let (local, prefix) = written.decompose();
    Ok(Name {
        prefix: prefix.map(|prefix| text(prefix.as_ref())).unwrap_or_default(),
        local: text(local.as_ref()),
        namespace,
    })
}

fn add_text(document: &mut MarkupTree, text: &str) -> Result<(), MarkupError> {
    match document.depth() {
        0 if text.trim().is_empty() => Ok(()),
        0 => Err(malformed("it has text outside any element")),
        _ => document.add(NodeKind::Text, None, text),
    }
}

fn malformed(cause: impl ToString) -> MarkupError {
    MarkupError::Malformed(cause.to_string())
}
