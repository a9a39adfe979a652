//! The variables that point a process at the forward proxy, and make it trust our certificates.

use url::Url;

use crate::net::{Authority, TrustFiles};
use crate::process::Command;

const PROXY_VARIABLES: [&str; 5] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "grpc_proxy"];
const TRUST_VARIABLES: [&str; 6] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "AWS_CA_BUNDLE",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
];
const LOOPBACK: &str = "localhost,127.0.0.1,::1";
const JAVA_OPTIONS: &str = "JAVA_TOOL_OPTIONS";

pub struct ProxySettings {
    variables: Vec<(String, String)>,
    /// The variables name them.
    _files: TrustFiles,
}

impl ProxySettings {
    pub fn new(proxy: &Url, authority: &Authority) -> std::io::Result<Self> {
        let files = TrustFiles::with(authority)?;
        let url = proxy.as_str().trim_end_matches('/');
        let bundle = files.pem.path().to_string_lossy();
        let java = java_options(proxy, &files);
        let others =
            [("NO_PROXY", LOOPBACK), ("no_proxy", LOOPBACK), ("NODE_USE_ENV_PROXY", "1"), (JAVA_OPTIONS, &java)];
        let all =
            PROXY_VARIABLES.map(|name| (name, url)).into_iter().chain(TRUST_VARIABLES.map(|name| (name, &*bundle)));
        let variables = all.chain(others).map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Ok(Self { variables, _files: files })
    }

    /// A variable that the command sets itself wins, in either letter case.
    pub fn add_to(&self, command: &mut Command) {
        let own = std::mem::take(&mut command.env);
        let own_value = |name: &str| own.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value);
        let ours = self.variables.iter().map(|(name, value)| (name.clone(), own_value(name).unwrap_or(value).clone()));
        command.env = ours.chain(own.iter().cloned()).collect();
    }
}

/// They follow those that seamtest itself was given.
fn java_options(proxy: &Url, files: &TrustFiles) -> String {
    let host = proxy.host_str().unwrap_or_default();
    let port = proxy.port_or_known_default().unwrap_or_default();
    let of_proxy = ["http", "https"].map(|scheme| format!("-D{scheme}.proxyHost={host} -D{scheme}.proxyPort={port}"));
    let of_trust = [
        format!("-Djavax.net.ssl.trustStore=\"{}\"", files.for_java.path().display()),
        format!("-Djavax.net.ssl.trustStorePassword={}", TrustFiles::JAVA_PASSWORD),
    ];
    std::env::var(JAVA_OPTIONS).into_iter().chain(of_proxy).chain(of_trust).collect::<Vec<_>>().join(" ")
}
