//! Puts producers before their consumers, and says who must wait for whom when tests run together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::path::Path;

use super::SelectedTest;
use crate::source::{Diagnostic, listing};

/// An entry in its turn.
pub struct Turn {
    pub entry: usize,
    /// Earlier turns that must have ended.
    pub after: Vec<usize>,
    /// Those among them that must have passed.
    pub needs: Vec<usize>,
    /// Whether it hands variables to another request or gets any from one.
    pub is_wired: bool,
}

/// Its nodes are the entries, and then gates that stand for "all of these".
struct Graph {
    waits: Vec<Waits>,
    followers: Vec<Vec<(usize, EdgeKind)>>,
}

#[derive(Clone, Copy, Default)]
struct Waits {
    firm: usize,
    yielding: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum EdgeKind {
    Firm,
    /// The consumer has a value of its own, so this gives way in a cycle.
    Yielding,
}

pub fn turns(entries: &[SelectedTest]) -> Result<Vec<Turn>, Diagnostic> {
    let mut graph = Graph { waits: vec![Waits::default(); entries.len()], followers: vec![Vec::new(); entries.len()] };
    graph.follow_chains(entries);
    graph.follow_variables(entries);
    Ok(hand_overs(entries, &graph.sort(entries)?))
}

impl Graph {
    fn edge(&mut self, first: usize, then: usize, edge: EdgeKind) {
        self.followers[first].push((then, edge));
        *self.waits[then].of(edge) += 1;
    }

    fn gate(&mut self, firsts: impl IntoIterator<Item = usize>) -> usize {
        let gate = self.waits.len();
        self.waits.push(Waits::default());
        self.followers.push(Vec::new());
        for first in firsts {
            self.edge(first, gate, EdgeKind::Firm);
        }
        gate
    }

    fn follow_chains(&mut self, entries: &[SelectedTest]) {
        let mut steps = BTreeMap::<_, Vec<_>>::new();
        for (index, link) in entries.iter().enumerate().flat_map(|(index, entry)| Some((index, entry.member.link?))) {
            steps.entry((link.chain, link.step)).or_default().push(index);
        }
        for (((chain, _), firsts), ((next_chain, _), thens)) in steps.iter().zip(steps.iter().skip(1)) {
            if chain == next_chain {
                let gate = self.gate(firsts.iter().copied());
                for &then in thens {
                    self.edge(gate, then, EdgeKind::Firm);
                }
            }
        }
    }

    /// A consumer follows the producers that are nearest by folder: the last one before it, or else all.
    fn follow_variables(&mut self, entries: &[SelectedTest]) {
        let mut producers = HashMap::<(&str, &Path), Vec<usize>>::new();
        for (index, entry) in entries.iter().enumerate() {
            for name in entry.produces() {
                for folder in entry.folder().ancestors() {
                    producers.entry((name, folder)).or_default().push(index);
                }
            }
        }
        let mut gates = HashMap::new();
        for (index, entry) in entries.iter().enumerate() {
            for &needed in &entry.needs {
                self.edge(needed, index, EdgeKind::Firm);
            }
            for used in &entry.uses {
                let keys = entry.folder().ancestors().map(|folder| (used.name.as_str(), folder));
                let mut nearest = keys.flat_map(|key| producers.get_key_value(&key));
                let Some((key, candidates)) = nearest.find(|(_, candidates)| **candidates != [index]) else { continue };
                let edge = if used.has_value { EdgeKind::Yielding } else { EdgeKind::Firm };
                match candidates[..candidates.partition_point(|&it| it < index)].last() {
                    Some(&earlier) => self.edge(earlier, index, edge),
                    None if candidates
                        .iter()
                        .all(|&later| later == index || entry.is_listed_before(&entries[later])) => {}
                    None => {
                        let sources = candidates.iter().copied().filter(|&it| !entries[it].reads(&used.name));
                        let gate = match gates.get(key) {
                            Some(&gate) => gate,
                            None => self.gate(sources),
                        };
                        gates.insert(*key, gate);
                        self.edge(gate, index, edge);
                    }
                }
            }
        }
    }

    /// Keeps the order of the entries wherever no edge says otherwise.
    fn sort(mut self, entries: &[SelectedTest]) -> Result<Vec<usize>, Diagnostic> {
        let rank = |node: usize| Reverse((entries.get(node).map(SelectedTest::goes_last), node));
        let mut is_queued: Vec<bool> = self.waits.iter().map(|waits| waits.firm + waits.yielding == 0).collect();
        let mut free: BinaryHeap<_> = (0..self.waits.len()).filter(|&node| is_queued[node]).map(rank).collect();
        let mut order = Vec::with_capacity(entries.len());
        while order.len() < entries.len() {
            let stuck = || (0..entries.len()).filter(|&node| !is_queued[node]);
            let node = match free.pop() {
                Some(Reverse((_, node))) => node,
                None => {
                    stuck().find(|&node| self.waits[node].firm == 0).ok_or_else(|| self.cycle(entries, &is_queued))?
                }
            };
            is_queued[node] = true;
            if node < entries.len() {
                order.push(node);
            }
            for &(follower, edge) in &self.followers[node] {
                let waits = &mut self.waits[follower];
                *waits.of(edge) -= 1;
                if waits.firm + waits.yielding == 0 && !is_queued[follower] {
                    is_queued[follower] = true;
                    free.push(rank(follower));
                }
            }
        }
        Ok(order)
    }

    /// Every node that is left waits for another, so going backwards from any of them ends in a cycle.
    fn cycle(&self, entries: &[SelectedTest], is_queued: &[bool]) -> Diagnostic {
        let stuck = (0..self.waits.len()).filter(|&node| !is_queued[node]);
        let firm = |first: usize| {
            self.followers[first]
                .iter()
                .filter(|(_, kind)| *kind == EdgeKind::Firm)
                .map(move |(follower, _)| (*follower, first))
        };
        let awaited: HashMap<usize, usize> = stuck.clone().flat_map(firm).collect();
        let backwards = std::iter::successors(stuck.min(), |node| awaited.get(node).copied());
        let mut cycle: Vec<_> = backwards.skip(awaited.len()).take(awaited.len()).collect();
        cycle.sort_unstable();
        cycle.dedup();
        let tests: Vec<_> = cycle.iter().flat_map(|&node| entries.get(node)).map(|entry| &entry.member.test).collect();
        let names = listing(tests.iter().map(|test| &test.identity.name));
        let problem = Diagnostic::error(format!("these requests wait for each other: {names}"));
        tests
            .iter()
            .fold(problem, |problem, test| problem.at(&test.span))
            .help("give one of their variables a first value")
    }
}

impl Waits {
    fn of(&mut self, edge: EdgeKind) -> &mut usize {
        if edge == EdgeKind::Firm { &mut self.firm } else { &mut self.yielding }
    }
}

/// Running together must give what running in `order` gives: a reader follows the last writer, and a writer all who
/// came since.
fn hand_overs(entries: &[SelectedTest], order: &[usize]) -> Vec<Turn> {
    #[derive(Default)]
    struct Access {
        writer: Option<usize>,
        readers: Vec<usize>,
    }
    let mut variables: HashMap<&str, Access> =
        entries.iter().flat_map(SelectedTest::writes).map(|name| (name, Access::default())).collect();
    let (mut turn_of, mut chain_ends) = (vec![0; entries.len()], HashMap::new());
    let mut turns = Vec::with_capacity(order.len());
    for (turn, &index) in order.iter().enumerate() {
        let entry = &entries[index];
        turn_of[index] = turn;
        let needs: Vec<_> = entry.needs.iter().map(|&needed| turn_of[needed]).collect();
        let mut after = needs.clone();
        if let Some(link) = entry.member.link {
            let previous = chain_ends.insert(link.chain, turn);
            after.extend(previous);
        }
        // A logout spoils what it reads, as a writer does.
        let reads = entry.uses.iter().map(|used| (used.name.as_str(), entry.goes_last()));
        let mut is_wired = false;
        for (name, excludes_others) in reads.chain(entry.writes().map(|name| (name, true))) {
            let Some(access) = variables.get_mut(name) else { continue };
            is_wired = true;
            after.extend(access.writer);
            if excludes_others {
                after.append(&mut access.readers);
                access.writer = Some(turn);
            } else {
                access.readers.push(turn);
            }
        }
        after.retain(|&earlier| earlier != turn);
        after.sort_unstable();
        after.dedup();
        turns.push(Turn { entry: index, after, needs, is_wired });
    }
    turns
}
