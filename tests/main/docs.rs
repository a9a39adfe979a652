//! Runs the examples in the docs. Each page is a project, with a copy of `examples/` in it.
//!
//! A code block whose language is followed by a file name is written to that file, or must be a part of it if it is
//! under `examples/`. In a `console` block every command must succeed and print the lines that follow it.

use std::net::TcpListener;
use std::path::Path;

use nix::sys::signal::Signal;
use regex::Regex;

use crate::cases::steady;
use crate::support::{Project, REPOSITORY, files_below};

#[test]
fn the_examples_in_the_docs_hold() {
    let commands = run_pages(None);
    assert!(commands > 10, "only {commands} commands were found");
}

#[test]
#[ignore = "needs python3 with psycopg, and PostgreSQL; .ci/run runs it"]
fn the_examples_in_python_hold() {
    let host = Project::new();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut postgres = host.start(&format!("{REPOSITORY}/examples/orders/servers/postgres \"$PWD\" {port}"));
    postgres.wait_for("ready to accept connections");
    assert!(run_pages(Some(&format!("postgres://shop:shop-password@127.0.0.1:{port}"))) > 10);
    postgres.signal(Signal::SIGINT);
    postgres.finish();
}

/// Those that need Python if there is a `database_server` for them, and else the others. Gives the number of commands.
fn run_pages(database_server: Option<&str>) -> usize {
    let root = Path::new(REPOSITORY);
    let block = Regex::new(r"(?ms)^```(\w+) ?(\S*)\n(.*?)^```$").unwrap();
    let mut commands = 0;
    let needs_python = |page: &std::path::PathBuf| std::fs::read_to_string(page).unwrap().contains("python3");
    for page in pages().into_iter().filter(|page| needs_python(page) == database_server.is_some()) {
        let text = std::fs::read_to_string(&page).unwrap();
        // A run of the whole folder must find only the page's own tests.
        let project = if database_server.is_some() { Project::new() } else { project_with_examples() };
        for [language, file, body] in block.captures_iter(&text).map(|found| found.extract().1) {
            match (language, file) {
                ("console", _) => commands += run_all(&project, body, database_server.unwrap_or_default()),
                ("sh" | "text", "") => {}
                (_, "") => panic!("a {language} block in {} is not checked", page.display()),
                _ if file.starts_with("examples/") => {
                    assert!(std::fs::read_to_string(root.join(file)).unwrap().contains(body), "{file} lacks:\n{body}");
                }
                _ => _ = project.write(file, body),
            }
        }
    }
    commands
}

#[test]
fn links_lead_somewhere() {
    let link = Regex::new(r"\]\(([^)#:]*)#?([^):]*)\)").unwrap();
    let mut checked = 0;
    for page in pages() {
        for [path, anchor] in
            link.captures_iter(&std::fs::read_to_string(&page).unwrap()).map(|found| found.extract().1)
        {
            let target = if path.is_empty() { page.clone() } else { page.with_file_name(path) };
            let slug = |heading: &str| {
                heading.trim_start_matches(['#', ' ']).to_lowercase().replace(['`', '?'], "").replace(' ', "-")
            };
            let has_anchor = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(target.exists() && (anchor.is_empty() || has_anchor()), "{path}#{anchor} in {}", page.display());
            checked += 1;
        }
    }
    assert!(checked > 0);
}

fn pages() -> Vec<std::path::PathBuf> {
    let root = Path::new(REPOSITORY);
    let docs = files_below(&root.join("docs")).into_iter().filter(|file| file.extension().is_some_and(|it| it == "md"));
    docs.chain(["README.md", "ARCHITECTURE.md"].map(|name| root.join(name))).collect()
}

fn project_with_examples() -> Project {
    let project = Project::new();
    for file in
        ["e2engine", "rumour"].iter().flat_map(|name| files_below(&Path::new(REPOSITORY).join("examples").join(name)))
    {
        let text = std::fs::read_to_string(&file).unwrap().replace("18461", "PORT_1").replace("18462", "PORT_2");
        project.write(file.strip_prefix(REPOSITORY).unwrap(), &text);
    }
    project
}

/// Gives the number of commands.
fn run_all(project: &Project, block: &str, database_server: &str) -> usize {
    let sessions: Vec<_> = block.strip_prefix("$ ").unwrap().split("\n$ ").collect();
    for mut lines in sessions.iter().map(|session| session.lines()) {
        let command = format!("export DATABASE_SERVER={database_server}; {}", lines.next().unwrap());
        let output = steady(&project.run(&command).exits(0).out, project);
        lines.for_each(|line| assert!(output.contains(&steady(line, project)), "`{line}` is not in:\n{output}"));
    }
    sessions.len()
}
