//! Which envelope goes out on which socket, and when it goes again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::fakes::platforms::Ticket;

const ACKNOWLEDGE_WITHIN: Duration = Duration::from_secs(3);
const SOCKETS_MAX: usize = 10;

#[derive(Default)]
pub struct Outbox {
    envelopes: Vec<Envelope>,
    /// Each attempt at an envelope has an id of its own.
    attempts: HashMap<String, usize>,
    sockets: BTreeMap<usize, Socket>,
    sockets_opened: usize,
    /// Those in addresses that have not been used yet.
    pub socket_tickets: HashSet<String>,
    pub pings: usize,
    pub pongs: usize,
}

struct Envelope {
    ticket: Ticket,
    kind: &'static str,
    payload: Value,
    attempts: u32,
    /// On which socket, and when.
    sent: Option<(usize, Instant)>,
    is_acknowledged: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Socket {
    Open,
    /// Why it is to end, and the ticket that it may be kept for.
    ToBeTold(&'static str, Ticket),
    /// It is kept for the envelopes of this ticket, which come once it has a replacement.
    Retiring(Ticket),
    Dismissed,
}

impl Outbox {
    pub fn add(&mut self, kind: &'static str, payloads: Vec<Value>) -> Ticket {
        let ticket = self.next_ticket();
        self.envelopes.extend(payloads.into_iter().map(|payload| Envelope {
            ticket,
            kind,
            payload,
            attempts: 0,
            sent: None,
            is_acknowledged: false,
        }));
        ticket
    }

    pub fn repeat(&mut self, ticket: Ticket) {
        for envelope in self.envelopes.iter_mut().filter(|it| it.ticket == ticket) {
            (envelope.sent, envelope.is_acknowledged) = (None, false);
        }
    }

    pub fn is_acknowledged(&self, ticket: Ticket) -> bool {
        let mut envelopes = self.envelopes.iter().filter(|it| it.ticket == ticket).peekable();
        envelopes.peek().is_some() && envelopes.all(|it| it.is_acknowledged)
    }

    pub fn socket_of(&self, ticket: Ticket) -> Option<usize> {
        let (socket, _) = self.envelopes.iter().find(|it| it.ticket == ticket)?.sent?;
        Some(socket)
    }

    /// Says whether there is such an envelope.
    pub fn acknowledge(&mut self, id: &str) -> bool {
        let index = self.attempts.get(id);
        index.inspect(|index| self.envelopes[**index].is_acknowledged = true).is_some()
    }

    /// Returns the socket's number, and how many are open.
    pub fn open(&mut self) -> (usize, usize) {
        let has_room = self.sockets.len() < SOCKETS_MAX;
        let refused = Socket::ToBeTold("too_many_websockets", self.next_ticket());
        let socket = if has_room { Socket::Open } else { refused };
        self.sockets_opened += 1;
        self.sockets.insert(self.sockets_opened, socket);
        (self.sockets_opened, self.sockets.len())
    }

    pub fn close(&mut self, socket: usize) {
        self.sockets.remove(&socket);
    }

    pub fn disconnect(&mut self, reason: &'static str) {
        let socket = self.in_use().expect("no socket is open");
        self.sockets.insert(socket, Socket::ToBeTold(reason, self.next_ticket()));
    }

    /// What a socket is to send now, or `None` if it is to be closed.
    pub fn frames_for(&mut self, socket: usize) -> Option<Vec<Value>> {
        match self.sockets[&socket] {
            Socket::ToBeTold(reason, last) => {
                let is_refresh = matches!(reason, "warning" | "refresh_requested");
                let next = if is_refresh { Socket::Retiring(last) } else { Socket::Dismissed };
                self.sockets.insert(socket, next);
                Some(vec![json!({ "type": "disconnect", "reason": reason })])
            }
            Socket::Dismissed => None,
            Socket::Retiring(last) if self.is_acknowledged(last) => None,
            Socket::Retiring(_) | Socket::Open => {
                let is_due =
                    |index: &usize| self.next_socket(&self.envelopes[*index]) == Some(socket);
                let due: Vec<_> = (0..self.envelopes.len()).filter(is_due).collect();
                Some(due.into_iter().map(|index| self.attempt(index, socket)).collect())
            }
        }
    }

    /// `None` unless it is time to send it. Commands and presses are never sent again.
    fn next_socket(&self, envelope: &Envelope) -> Option<usize> {
        let is_due = envelope.sent.is_none_or(|(socket, time)| {
            let is_lost = !self.sockets.contains_key(&socket);
            envelope.kind == "events_api" && (is_lost || time.elapsed() > ACKNOWLEDGE_WITHIN)
        });
        let in_use = self.in_use().filter(|_| is_due && !envelope.is_acknowledged)?;
        let kept = self.sockets.iter().find(|(_, it)| **it == Socket::Retiring(envelope.ticket));
        Some(kept.map_or(in_use, |(number, _)| *number))
    }

    fn attempt(&mut self, index: usize, socket: usize) -> Value {
        let envelope = &mut self.envelopes[index];
        let id = format!("envelope-{index}-{}", envelope.attempts);
        let is_event = envelope.kind == "events_api";
        let mut frame = json!({
            "type": envelope.kind,
            "envelope_id": id,
            "payload": envelope.payload,
            "accepts_response_payload": !is_event,
        });
        if is_event {
            frame["retry_attempt"] = envelope.attempts.into();
            frame["retry_reason"] = if envelope.attempts > 0 { "timeout" } else { "" }.into();
        }
        (envelope.attempts, envelope.sent) =
            (envelope.attempts + 1, Some((socket, Instant::now())));
        self.attempts.insert(id, index);
        frame
    }

    fn in_use(&self) -> Option<usize> {
        self.sockets.iter().rfind(|(_, it)| **it == Socket::Open).map(|(number, _)| *number)
    }

    fn next_ticket(&self) -> Ticket {
        Ticket(self.envelopes.last().map_or(0, |last| last.ticket.0 + 1))
    }
}
