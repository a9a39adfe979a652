//! Puts producers before their consumers, and says who must wait for whom when tests run together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::path::Path;

use super::SelectedTest;
use crate::source::{Diagnostic, listing};

/// A selected test in its turn.
pub struct Turn {
    pub test_index: usize,
    /// Earlier turns that must have ended.
    pub after: Vec<usize>,
    /// Those among them that must have passed.
    pub needs: Vec<usize>,
    /// Whether it hands variables to another request or gets any from one.
    pub shares_variables: bool,
}

/// Its nodes are the selected tests, and then gates that stand for "all of these".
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

pub fn turns(selected_tests: &[SelectedTest]) -> Result<Vec<Turn>, Diagnostic> {
    let mut graph = Graph {
        waits: vec![Waits::default(); selected_tests.len()],
        followers: vec![Vec::new(); selected_tests.len()],
    };
    graph.follow_chains(selected_tests);
    graph.follow_variables(selected_tests);
    Ok(turns_in_order(selected_tests, &graph.sort(selected_tests)?))
}

impl Graph {
    fn add_edge(&mut self, first: usize, then: usize, kind: EdgeKind) {
        self.followers[first].push((then, kind));
        *self.waits[then].of(kind) += 1;
    }

    fn add_gate(&mut self, firsts: impl IntoIterator<Item = usize>) -> usize {
        let gate = self.waits.len();
        self.waits.push(Waits::default());
        self.followers.push(Vec::new());
        for first in firsts {
            self.add_edge(first, gate, EdgeKind::Firm);
        }
        gate
    }

    fn follow_chains(&mut self, selected_tests: &[SelectedTest]) {
        let mut steps = BTreeMap::<_, Vec<_>>::new();
        for (index, link) in
            selected_tests.iter().enumerate().flat_map(|(index, selected)| Some((index, selected.member.link?)))
        {
            steps.entry((link.chain, link.step)).or_default().push(index);
        }
        for (((chain, _), firsts), ((next_chain, _), thens)) in steps.iter().zip(steps.iter().skip(1)) {
            if chain == next_chain {
                let gate = self.add_gate(firsts.iter().copied());
                for &then in thens {
                    self.add_edge(gate, then, EdgeKind::Firm);
                }
            }
        }
    }

    /// A consumer follows the producers that are nearest by folder: the last one before it, or else all.
    fn follow_variables(&mut self, selected_tests: &[SelectedTest]) {
        let mut producers = HashMap::<(&str, &Path), Vec<usize>>::new();
        for (index, selected) in selected_tests.iter().enumerate() {
            for name in selected.produces() {
                for folder in selected.folder().ancestors() {
                    producers.entry((name, folder)).or_default().push(index);
                }
            }
        }
        let mut gates = HashMap::new();
        for (index, selected) in selected_tests.iter().enumerate() {
            for &needed in &selected.needs {
                self.add_edge(needed, index, EdgeKind::Firm);
            }
            for used in &selected.uses {
                let keys = selected.folder().ancestors().map(|folder| (used.name.as_str(), folder));
                let mut nearest = keys.flat_map(|key| producers.get_key_value(&key));
                let Some((key, candidates)) = nearest.find(|(_, candidates)| **candidates != [index]) else { continue };
                let kind = if used.has_value { EdgeKind::Yielding } else { EdgeKind::Firm };
                match candidates[..candidates.partition_point(|&producer| producer < index)].last() {
                    Some(&earlier) => self.add_edge(earlier, index, kind),
                    None if candidates
                        .iter()
                        .all(|&later| later == index || selected.is_listed_before(&selected_tests[later])) => {}
                    None => {
                        let sources =
                            candidates.iter().copied().filter(|&producer| !selected_tests[producer].reads(&used.name));
                        let gate = match gates.get(key) {
                            Some(&gate) => gate,
                            None => self.add_gate(sources),
                        };
                        gates.insert(*key, gate);
                        self.add_edge(gate, index, kind);
                    }
                }
            }
        }
    }

    /// Keeps the order of the selected tests wherever no edge says otherwise.
    fn sort(mut self, selected_tests: &[SelectedTest]) -> Result<Vec<usize>, Diagnostic> {
        let rank = |node: usize| Reverse((selected_tests.get(node).map(SelectedTest::goes_last), node));
        let mut is_queued: Vec<bool> = self.waits.iter().map(|waits| waits.firm + waits.yielding == 0).collect();
        let mut free: BinaryHeap<_> = (0..self.waits.len()).filter(|&node| is_queued[node]).map(rank).collect();
        let mut order = Vec::with_capacity(selected_tests.len());
        while order.len() < selected_tests.len() {
            let stuck = || (0..selected_tests.len()).filter(|&node| !is_queued[node]);
            let node = match free.pop() {
                Some(Reverse((_, node))) => node,
                None => stuck()
                    .find(|&node| self.waits[node].firm == 0)
                    .ok_or_else(|| self.cycle(selected_tests, &is_queued))?,
            };
            is_queued[node] = true;
            if node < selected_tests.len() {
                order.push(node);
            }
            for &(follower, kind) in &self.followers[node] {
                let waits = &mut self.waits[follower];
                *waits.of(kind) -= 1;
                if waits.firm + waits.yielding == 0 && !is_queued[follower] {
                    is_queued[follower] = true;
                    free.push(rank(follower));
                }
            }
        }
        Ok(order)
    }

    /// Every node that is left waits for another, so going backwards from any of them ends in a cycle.
    fn cycle(&self, selected_tests: &[SelectedTest], is_queued: &[bool]) -> Diagnostic {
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
        let tests: Vec<_> =
            cycle.iter().flat_map(|&node| selected_tests.get(node)).map(|selected| &selected.member.test).collect();
        let names = listing(tests.iter().map(|test| &test.identity.name));
        let problem = Diagnostic::error(format!("these requests wait for each other: {names}"));
        tests
            .iter()
            .fold(problem, |problem, test| problem.at(&test.span))
            .help("give one of their variables a first value")
    }
}

impl Waits {
    fn of(&mut self, kind: EdgeKind) -> &mut usize {
        if kind == EdgeKind::Firm { &mut self.firm } else { &mut self.yielding }
    }
}

/// A parallel run must give the same results as one in `order`. So a test that reads a variable waits for its last
/// writer, and one that writes it also waits for the readers since then.
fn turns_in_order(selected_tests: &[SelectedTest], order: &[usize]) -> Vec<Turn> {
    #[derive(Default)]
    struct Access {
        writer: Option<usize>,
        readers: Vec<usize>,
    }
    let mut variables: HashMap<&str, Access> =
        selected_tests.iter().flat_map(SelectedTest::writes).map(|name| (name, Access::default())).collect();
    let mut turn_of = vec![0; selected_tests.len()];
    let mut chain_ends = HashMap::new();
    let mut turns = Vec::with_capacity(order.len());
    for (turn, &index) in order.iter().enumerate() {
        let selected = &selected_tests[index];
        turn_of[index] = turn;
        let needs: Vec<_> = selected.needs.iter().map(|&needed| turn_of[needed]).collect();
        let mut after = needs.clone();
        if let Some(link) = selected.member.link {
            let previous = chain_ends.insert(link.chain, turn);
            after.extend(previous);
        }
        // A logout invalidates the token that it reads, so it counts as a writer.
        let reads = selected.uses.iter().map(|used| (used.name.as_str(), selected.goes_last()));
        let mut shares_variables = false;
        for (name, excludes_others) in reads.chain(selected.writes().map(|name| (name, true))) {
            let Some(access) = variables.get_mut(name) else { continue };
            shares_variables = true;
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
        turns.push(Turn { test_index: index, after, needs, shares_variables });
    }
    turns
}
