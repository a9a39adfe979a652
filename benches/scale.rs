//! `cargo bench`: how seamtest scales, as ratios within one run. The README quotes them.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use tempfile::TempDir;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ENVIRONMENT: &str = "
seamtest: 1
kind: Environment
services:
  api: {target: '{{dependency.url}}'}
  dependency:
    fixtures:
      - {when: {GET: /slow}, then: {delay: 100ms}}
      - {then: {json: {id: 7}}}
";

fn main() -> Result<()> {
    // The smaller run comes first, since the system reports the largest child so far.
    let [small, large] = [requests(1_000)?, requests(10_000)?];
    println!("1,000 requests: {:.2} s, {:.0} MiB", small.0, small.1);
    println!("10,000 requests: {:.1} times the time, {:.1} times the memory", large.0 / small.0, large.1 / small.1);
    println!("a chain of 5,000 suites: {:.2} s", nested_suites(5_000)?);
    let (serial, trace) = isolations(200)?;
    println!(
        "200 tests with a 100 ms dependency: serial {serial:.1} s, trace {trace:.2} s, {:.0} times faster",
        serial / trace
    );
    Ok(())
}

/// The seconds and the peak in MiB for a folder of Rumour requests.
fn requests(count: usize) -> Result<(f64, f64)> {
    let request =
        |number| (format!("{number}.toml"), "[request]\nurl = '{{api.url}}'\n[assert.json.id]\nequal = 7".to_owned());
    let seconds = time(project((0..count).map(request))?.path(), &["--env", "environment.yaml"])?;
    let unit = if cfg!(target_os = "macos") { 1 << 20 } else { 1 << 10 };
    Ok((seconds, getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() as f64 / f64::from(unit)))
}

fn nested_suites(depth: usize) -> Result<f64> {
    let suite = |level: usize| (format!("{level}.suite.toml"), format!("requests = ['{}.suite.toml']", level + 1));
    let last = [
        (format!("{depth}.suite.toml"), "requests = ['last.toml']"),
        ("last.toml".into(), "request.url = '{{api.url}}'"),
    ];
    time(project((0..depth).map(suite).chain(last.map(|(name, text)| (name, text.into()))))?.path(), &["0.suite.toml"])
}

fn isolations(tests: usize) -> Result<(f64, f64)> {
    let test = "{seamtest: 1, steps: [GET: '{{api.url}}/slow'], calls: [{service: dependency, count: 1}]}";
    let folder = project((0..tests).map(|number| (format!("{number}.yaml"), test.to_owned())))?;
    Ok((time(folder.path(), &[])?, time(folder.path(), &["--isolation", "trace", "--jobs", "64"])?))
}

fn project(files: impl Iterator<Item = (String, String)>) -> Result<TempDir> {
    let folder = TempDir::new()?;
    for (name, text) in
        files.chain([("environment.yaml".into(), ENVIRONMENT.into()), ("seamtest.toml".into(), String::new())])
    {
        std::fs::write(folder.path().join(name), text)?;
    }
    Ok(folder)
}

fn time(folder: &Path, arguments: &[&str]) -> Result<f64> {
    let started = Instant::now();
    let output =
        Command::new(env!("CARGO_BIN_EXE_seamtest")).arg("run").args(arguments).current_dir(folder).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into());
    }
    Ok(started.elapsed().as_secs_f64())
}
