/// Why the value of an argument is refused. clap prints it after the argument's name.
#[derive(Debug, thiserror::Error)]
pub enum InvalidValue {
    #[error("{0}")]
    Duration(String),
    #[error("it must be more than 0")]
    ZeroDuration,
    #[error("give the iterations a second, from 0.001 to 10000000")]
    Rate,
    #[error("use environment (env), test (t), testsuite (ts), testexecution (te) or testsuiteexecution (tse)")]
    Noun,
    #[error("a reference has 3 to 200 characters")]
    Reference,
    #[error("write it as \"Name: Value\"")]
    HeaderWithoutColon,
    #[error("{0}")]
    Header(String),
    #[error("write it as KEY=VALUE")]
    Assignment,
    #[error("write it like 1/4, with I from 1 to N")]
    Shard,
}
