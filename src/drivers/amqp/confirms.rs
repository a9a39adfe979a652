//! The confirms of one channel. A publish that a fixture keeps from the target has a number only for the caller.

use std::collections::BTreeMap;

use bytes::BytesMut;

use super::wire::{self, ACK, MethodId};
use crate::drivers::backend::{Outbox, finish};
use crate::seam::OpenCall;

#[derive(Default)]
pub struct Confirms {
    count_of_caller: u64,
    count_of_target: u64,
    /// By the target's number.
    unconfirmed: BTreeMap<u64, Unconfirmed>,
}

struct Unconfirmed {
    number_for_caller: u64,
    call: OpenCall,
    is_lost: bool,
}

impl Confirms {
    pub fn forwarded(&mut self, call: OpenCall, is_lost: bool) {
        self.count_of_target += 1;
        let number_for_caller = self.withheld();
        self.unconfirmed.insert(self.count_of_target, Unconfirmed { number_for_caller, call, is_lost });
    }

    /// Gives the caller's number for it.
    pub fn withheld(&mut self) -> u64 {
        self.count_of_caller += 1;
        self.count_of_caller
    }

    pub fn calls(&self) -> impl Iterator<Item = &OpenCall> {
        self.unconfirmed.values().map(|unconfirmed| &unconfirmed.call)
    }

    /// Gives whether the caller is to get the target's frame as it is.
    pub fn take(&mut self, channel: u16, method: MethodId, number: u64, is_multiple: bool, out: &mut Outbox) -> bool {
        let is_renumbered = self.count_of_caller != self.count_of_target;
        let confirmed = self.unconfirmed.extract_if(numbers_up_to(number, is_multiple), |_, _| true);
        for (_, Unconfirmed { number_for_caller, call, is_lost }) in confirmed {
            finish(&call, method == ACK, if method == ACK { "ack" } else { "nack" }, is_lost);
            if is_lost {
                out.reset_caller();
            } else if is_renumbered {
                // One for several would also cover those that were withheld.
                out.send_to_caller(&confirm(channel, method, number_for_caller));
            }
        }
        !is_renumbered
    }
}

pub fn confirm(channel: u16, method: MethodId, number: u64) -> BytesMut {
    wire::method(channel, method, &[&number.to_be_bytes(), &[0]])
}

/// Those that an ack or a nack is for. Zero with `is_multiple` stands for all.
pub fn numbers_up_to(number: u64, is_multiple: bool) -> std::ops::RangeInclusive<u64> {
    match (number, is_multiple) {
        (_, false) => number..=number,
        (0, true) => 0..=u64::MAX,
        (_, true) => 0..=number,
    }
}
