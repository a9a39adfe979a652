use super::XPath;
use crate::markup::{MarkupError, MarkupTree, parse};
use crate::message::Headers;

const ORDER: &str = r#"<?xml version="1.0"?>
<s:Envelope xmlns:s="urn:soap" xmlns="urn:shop" xml:lang="en-GB"><s:Body><order id="7"><!--note-->
<line sku="a"><qty>2</qty></line><line sku="b&amp;c"><qty>3.5</qty><![CDATA[<x>]]>&#233;</line><items/>
</order></s:Body></s:Envelope>"#;

fn document(text: &str) -> Result<MarkupTree, MarkupError> {
    parse(text.as_bytes(), &Headers::default())
}

fn texts(query: &str, text: &str) -> String {
    XPath::parse(query).unwrap().texts(&document(text).unwrap()).unwrap().join(";")
}

#[test]
fn queries_give_what_the_specification_says() {
    for (query, expected) in [
        ("/s:Envelope/s:Body/order/@id", "7"),
        ("//line/@sku", "a;b&c"),
        ("//line[last()]/text()", "<x>é"),
        ("//line[qty > 2]/@sku", "b&c"),
        ("//qty[1]", "2;3.5"),
        ("(//qty)[1]", "2"),
        ("//items/preceding-sibling::*[1]/@sku", "b&c"),
        ("//line[1]/following::qty | //@id", "7;3.5"),
        ("name(//qty/ancestor::*[3])", "s:Body"),
        ("namespace-uri(//order)", "urn:shop"),
        ("sum(//qty) * 2 - -1", "12"),
        ("count(//*) div 0", "Infinity"),
        ("//comment()", "note"),
        ("count(//line[lang('en')])", "2"),
        ("//qty != 2 and //qty = 2", "true"),
        ("substring('12345', 1.5, 2.6)", "234"),
        ("translate(normalize-space(' a  b '), 'ab', 'A')", "A "),
        ("//nothing", ""),
    ] {
        assert_eq!(texts(query, ORDER), expected, "{query}");
    }
}

#[test]
fn html_has_the_end_tags_that_it_implies() {
    let page = "<!DOCTYPE html><title>a<b</title><p>one<p>two<br>&eacute;<ul><li>a<ul><li>b</ul><li>c</ul>\
        <table><tr><td>1<td>2<tr><td>3</table><INPUT Name=csrf value=7>";
    for (query, expected) in [
        ("//title", "a<b"),
        ("//p", "one;twoé"),
        ("/ul/li", "ab;c"),
        ("//table/tr[2]/td", "3"),
        ("//input[@name='csrf']/@value", "7"),
    ] {
        assert_eq!(texts(query, page), expected, "{query}");
    }
}

#[test]
fn a_query_that_cannot_work_is_refused_before_any_document_is_seen() {
    let deep = format!("{}1{}", "(".repeat(100), ")".repeat(100));
    for query in ["", "//", "//a[", "//a[containz(., 'b')]", "count(1)", "not()", "$x", "a b", "up::a", "'a'/b", &deep]
    {
        assert!(XPath::parse(query).is_err(), "{query}");
    }
}

#[test]
fn a_document_that_is_broken_deep_or_has_entities_is_refused() {
    for broken in ["", "{}", "<a>", "<a></b>", "<a/><b/>", "<a>&b;</a>", "<p:a/>", "<a b='1' b='2'/>"] {
        assert!(matches!(document(broken), Err(MarkupError::Malformed(_))), "{broken}");
    }
    assert!(matches!(document(&"<a>".repeat(100_000)), Err(MarkupError::TooDeep)));
    assert!(matches!(document(&format!("<html>{}", "<div>".repeat(100_000))), Err(MarkupError::TooDeep)));
    let entities = r#"<!DOCTYPE a [<!ENTITY b SYSTEM "other.xml">]><a>&b;</a>"#;
    assert!(matches!(document(entities), Err(MarkupError::DeclaresEntities)));
}

#[test]
fn a_name_that_the_document_has_in_another_spelling_is_doubted() {
    let doubts = |query, means_it| XPath::parse(query).unwrap().doubt(&document(ORDER).unwrap(), means_it).is_some();
    assert!(doubts("//Body", true) && doubts("//soap:Body", true) && doubts("//ordre", false));
    assert!(!doubts("//ordre", true) && !doubts("//item", false) && !doubts("//s:Fault", false));
}
