//! A command as a call.

use bytes::Bytes;
use itertools::Itertools;

use super::resp;
use crate::drivers::backend::{Backend, Decoded};
use crate::message::{Response, Unreadable};
use crate::model::{CallOperation, ProtocolName, SweepFault};
use crate::pattern::{Check, Codec, Domain, Fields, RequestPattern, Subject, View};
use crate::source::Diagnostic;
use crate::value::{self, Path, Segment, Value};

/// The commands whose second word is a part of their name.
const CONTAINERS: &str =
    "ACL CLIENT CLUSTER COMMAND CONFIG FUNCTION MEMORY MODULE OBJECT PUBSUB SCRIPT SLOWLOG XGROUP XINFO";

const READING: &str = "BITCOUNT BITPOS DBSIZE DUMP EVALSHA_RO EVAL_RO EXISTS EXPIRETIME FCALL_RO GEODIST GEOPOS GEOSEARCH GET \
    GETBIT GETRANGE HEXISTS HGET HGETALL HKEYS HLEN HMGET HSCAN HSTRLEN HTTL HVALS INFO JSON.GET KEYS LINDEX LLEN LPOS LRANGE \
    MGET OBJECT PEXPIRETIME PFCOUNT PING PTTL PUBSUB SCAN SCARD SDIFF SINTER SISMEMBER SMEMBERS SMISMEMBER SSCAN STRLEN SUNION \
    TTL TYPE XINFO XLEN XPENDING XRANGE XREAD XREVRANGE ZCARD ZCOUNT ZMSCORE ZRANGE ZRANGEBYLEX ZRANGEBYSCORE ZRANK ZREVRANGE \
    ZREVRANGEBYSCORE ZREVRANK ZSCAN ZSCORE";
/// The commands that count or push.
const ADDING: &str = "APPEND DECR DECRBY HINCRBY HINCRBYFLOAT INCR INCRBY INCRBYFLOAT JSON.ARRAPPEND JSON.NUMINCRBY LINSERT \
    LPUSH LPUSHX PUBLISH RPUSH RPUSHX SPUBLISH XADD ZINCRBY";

#[derive(Debug)]
pub struct Redis;

/// What a command does to its connection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CommandRole {
    Plain,
    /// It can wait for as long as it likes.
    Blocking,
    Routine,
    /// It can hold a password.
    Login,
    Multi,
    Exec,
    Discard,
    Reset,
    /// It has a confirmation for each channel in the place of a reply.
    Subscription,
    /// After it, what the target sends is no longer one reply for each command.
    Streaming,
}

#[derive(Debug)]
pub struct RedisCommand {
    /// An array of bulk strings.
    pub bytes: Bytes,
    pub role: CommandRole,
}

#[derive(Debug)]
struct Reply;

pub fn only_reads(name: &str) -> bool {
    is_among(READING, name.as_bytes())
}

fn is_among(names: &str, name: &[u8]) -> bool {
    names.split_whitespace().any(|known| known.as_bytes().eq_ignore_ascii_case(name))
}

impl CommandRole {
    fn of(name: &[u8]) -> Self {
        let mut room = [0; 16];
        let Some(upper) = room.get_mut(..name.len()) else { return Self::Plain };
        upper.copy_from_slice(name);
        upper.make_ascii_uppercase();
        match &*upper {
            b"AUTH" | b"HELLO" => Self::Login,
            b"MULTI" => Self::Multi,
            b"EXEC" => Self::Exec,
            b"DISCARD" => Self::Discard,
            b"RESET" => Self::Reset,
            b"PING" | b"SELECT" | b"CLIENT" | b"COMMAND" | b"INFO" | b"QUIT" | b"WATCH" | b"UNWATCH" => Self::Routine,
            b"READONLY" | b"READWRITE" | b"CLUSTER" => Self::Routine,
            b"SUBSCRIBE" | b"PSUBSCRIBE" | b"SSUBSCRIBE" => Self::Subscription,
            b"UNSUBSCRIBE" | b"PUNSUBSCRIBE" | b"SUNSUBSCRIBE" => Self::Subscription,
            b"MONITOR" | b"SYNC" | b"PSYNC" => Self::Streaming,
            b"BLPOP" | b"BRPOP" | b"BLMOVE" | b"BLMPOP" | b"BRPOPLPUSH" | b"BZPOPMIN" | b"BZPOPMAX" => Self::Blocking,
            b"BZMPOP" | b"XREAD" | b"XREADGROUP" => Self::Blocking,
            _ => Self::Plain,
        }
    }

    fn is_routine(self) -> bool {
        !matches!(self, Self::Plain | Self::Blocking | Self::Subscription | Self::Streaming)
    }
}

impl RedisCommand {
    /// `None` if the array has anything but bulk strings, or nothing.
    pub fn read(bytes: Bytes) -> Option<Self> {
        let mut words = resp::items(&bytes).map(resp::bulk);
        let role = CommandRole::of(words.next()??);
        let is_sound = words.all(|word| word.is_some());
        drop(words);
        is_sound.then_some(Self { bytes, role })
    }

    pub fn words(&self) -> impl Iterator<Item = &[u8]> {
        resp::items(&self.bytes).filter_map(resp::bulk)
    }

    /// Whether it is `CLIENT REPLY`, after which some commands get no reply.
    pub fn turns_replies_off(&self) -> bool {
        self.role == CommandRole::Routine && self.words().nth(1).is_some_and(|word| word.eq_ignore_ascii_case(b"REPLY"))
    }

    fn words_in_name(&self) -> usize {
        if self.words().next().is_some_and(|name| is_among(CONTAINERS, name)) { 2 } else { 1 }
    }

    /// With the name in upper case.
    fn texts(&self) -> impl Iterator<Item = String> {
        let name_length = self.words_in_name();
        self.words()
            .map(String::from_utf8_lossy)
            .enumerate()
            .map(move |(place, word)| if place < name_length { word.to_uppercase() } else { word.into_owned() })
    }
}

impl Fields for RedisCommand {
    fn names(&self) -> &'static [&'static str] {
        &["redis"]
    }

    fn get(&self, name: &str, _: &View) -> Result<Option<Value>, Unreadable> {
        Ok((name == "redis").then(|| self.texts().collect()))
    }

    fn title(&self, _: &View) -> String {
        self.texts().join(" ")
    }
}

impl Decoded for RedisCommand {
    fn backend(&self) -> &'static dyn Backend {
        &Redis
    }

    fn is_background(&self) -> bool {
        self.role.is_routine()
    }

    fn as_operation(&self) -> CallOperation {
        let name = self.texts().take(self.words_in_name()).collect_vec();
        CallOperation::new(name.join(" "), "redis", name)
    }

    fn adds_each_time(&self, _: &Response) -> bool {
        self.words().next().is_some_and(|name| is_among(ADDING, name))
    }

    fn possible_faults(&self) -> &'static [SweepFault] {
        if matches!(self.role, CommandRole::Plain | CommandRole::Blocking) { &SweepFault::ALL } else { &[] }
    }
}

impl Fields for Reply {
    fn names(&self) -> &'static [&'static str] {
        &[]
    }

    fn get(&self, name: &str, reply: &View) -> Result<Option<Value>, Unreadable> {
        Ok(resp::to_json(&reply.body.bytes).filter(|_| name == "value"))
    }

    fn title(&self, reply: &View) -> String {
        resp::to_json(&reply.body.bytes).map(|value| value::text(&value).into_owned()).unwrap_or_default()
    }
}

/// The check of the word at `place`.
fn is_of_word(check: &Check, place: i64) -> bool {
    matches!(&check.subject, Subject::Field(_, Path(segments)) if segments[..] == [Segment::Index(place)])
}

fn name_in(checks: &[Check]) -> Option<String> {
    let name = checks.iter().find(|check| is_of_word(check, 0))?.pattern.literal()?;
    Some(value::text(&name).into_owned())
}

impl Backend for Redis {
    fn name(&self) -> ProtocolName {
        ProtocolName::Redis
    }

    fn schemes(&self) -> &'static [(&'static str, u16)] {
        &[("redis", 6379), ("rediss", 6379)]
    }

    fn secure_scheme(&self) -> Option<&'static str> {
        Some("rediss")
    }

    fn keys(&self) -> &'static [&'static str] {
        &["redis"]
    }

    fn codec_of_answers(&self) -> Option<&'static dyn Codec> {
        Some(&Reply)
    }

    fn conform(&self, mut checks: Vec<Check>) -> Result<Vec<Check>, Diagnostic> {
        let is_container = name_in(&checks).is_some_and(|name| is_among(CONTAINERS, name.as_bytes()));
        for check in checks.iter_mut().filter(|check| is_of_word(check, 0) || is_container && is_of_word(check, 1)) {
            check.pattern = check.pattern.conform(&Domain::AnyCase)?;
        }
        Ok(checks)
    }

    fn advice_on_routine(&self, pattern: &RequestPattern) -> Option<&'static str> {
        let is_routine = CommandRole::of(name_in(&pattern.checks)?.as_bytes()).is_routine();
        is_routine.then_some(
            "logins, pings, the set-up of a session, MULTI and EXEC are no calls; check the commands between them",
        )
    }

    fn advice_on_error(&self, error: &str) -> Option<&'static str> {
        (error.trim().is_empty() || error.contains(['\r', '\n'])).then_some("write one line, like `ERR out of memory`")
    }

    fn internal_error(&self) -> &'static str {
        "ERR internal error"
    }

    fn unavailable_error(&self) -> &'static str {
        "LOADING Redis is loading the dataset in memory"
    }
}
