use std::cell::RefCell;
use std::rc::Rc;

use futures_util::future::join_all;

use crate::net::WebSocket;

/// The WebSockets of one test, each with its name.
#[derive(Default)]
pub struct Sockets(RefCell<Vec<(String, Rc<WebSocket>)>>);

impl Sockets {
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub async fn close_all(&self) {
        let all = self.0.take();
        join_all(all.iter().map(|(_, socket)| socket.close())).await;
    }

    pub(super) fn get(&self, name: &str) -> Option<Rc<WebSocket>> {
        self.0.borrow().iter().find(|(known, _)| known == name).map(|(_, socket)| socket.clone())
    }

    pub(super) fn take(&self, name: &str) -> Option<Rc<WebSocket>> {
        self.0.borrow_mut().extract_if(.., |(known, _)| known == name).next().map(|(_, socket)| socket)
    }

    pub(super) fn add(&self, name: &str, socket: WebSocket) {
        self.0.borrow_mut().push((name.to_owned(), Rc::new(socket)));
    }
}
