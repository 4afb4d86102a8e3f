//! Finds a cheap join tree: by dynamic programming over the connected sets of relations, after
//! greedy joins have left few enough of them.

use std::cell::RefCell;
use std::rc::Rc;

use firesteel_plan::logical::Plan;
use rustc_hash::FxHashMap;

use super::graph::{JoinGraph, Set, is_subset};

const MAX_EXHAUSTIVE: usize = 12;
/// In a graph with more relations than this, each estimate costs so much that half as many trees
/// are searched exhaustively.
const LARGE_GRAPH: usize = 24;

// Costs are in nanoseconds for each row.
const BUILD: f64 = 10.0;
const BUILD_BYTE: f64 = 0.25;
const PROBE: f64 = 2.0;
/// Added to a probe of a table that has more than `CACHED_ROWS`.
const CACHE_MISS: f64 = 2.0;
const CACHED_ROWS: f64 = 100_000.0;
const OUTPUT: f64 = 1.0;

#[derive(Clone)]
struct Tree {
    set: Set,
    neighbours: Set,
    rows: f64,
    width: f64,
    cost: f64,
    /// The left and the right input, unless it is one relation.
    inputs: Option<Rc<(Tree, Tree)>>,
}

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Link {
    Keys,
    Condition,
    Nothing,
}

pub fn best_plan(graph: &JoinGraph, is_hurried: bool) -> Plan {
    let search = Search { graph, rows: RefCell::default() };
    let leaves = graph.relations.iter().enumerate().map(|(index, relation)| Tree {
        set: 1 << index,
        neighbours: relation.neighbours,
        rows: relation.rows,
        width: relation.width,
        cost: 0.0,
        inputs: None,
    });
    let mut forest: Vec<_> = leaves.collect();
    let is_large = is_hurried || forest.len() > LARGE_GRAPH;
    let exhaustive = if is_large { MAX_EXHAUSTIVE / 2 } else { MAX_EXHAUSTIVE };
    while forest.len() > 1 {
        if forest.len() <= exhaustive {
            forest = search.join_connected(&forest);
        }
        search.join_smallest(&mut forest);
    }
    search.plan(&forest[0])
}

struct Search<'a> {
    graph: &'a JoinGraph,
    rows: RefCell<FxHashMap<Set, f64>>,
}

impl Search<'_> {
    fn rows(&self, set: Set) -> f64 {
        *self.rows.borrow_mut().entry(set).or_insert_with(|| self.graph.rows(set))
    }

    /// `None` if the two cannot be joined yet.
    fn link(&self, a: &Tree, b: &Tree) -> Option<Link> {
        match (self.graph.attachment(a.set), self.graph.attachment(b.set)) {
            (Some(_), Some(_)) => None,
            (Some(join), None) | (None, Some(join)) => is_subset(join.requires, a.set | b.set)
                .then_some(if join.hashed { Link::Keys } else { Link::Condition }),
            (None, None) if a.neighbours & b.set != 0 => Some(Link::Keys),
            (None, None) => {
                let apart = |x, y| is_subset(x, a.set) && is_subset(y, b.set);
                let links =
                    self.graph.predicates_between(a.set, b.set).map(|test| match test.sides {
                        Some((x, y)) if apart(x, y) || apart(y, x) => Link::Keys,
                        _ => Link::Condition,
                    });
                Some(links.min().unwrap_or(Link::Nothing))
            }
        }
    }

    /// The smaller side is built and the larger one probes.
    fn cost(&self, a: &Tree, b: &Tree, link: Link) -> f64 {
        let (small, large) = if a.rows < b.rows { (a, b) } else { (b, a) };
        let probe = match link {
            Link::Keys if small.rows > CACHED_ROWS => PROBE + CACHE_MISS,
            Link::Keys => PROBE,
            Link::Condition | Link::Nothing => PROBE * small.rows,
        };
        let build = BUILD + BUILD_BYTE * small.width;
        a.cost
            + b.cost
            + build * small.rows
            + probe * large.rows
            + OUTPUT * self.rows(a.set | b.set)
    }

    fn join(&self, a: &Tree, b: &Tree, cost: f64) -> Tree {
        let is_attached = |tree: &Tree| self.graph.attachment(tree.set).is_some();
        let swap = is_attached(a) || (!is_attached(b) && a.rows < b.rows);
        let (left, right) = if swap { (b, a) } else { (a, b) };
        Tree {
            set: a.set | b.set,
            neighbours: a.neighbours | b.neighbours,
            rows: self.rows(a.set | b.set),
            width: a.width + b.width,
            cost,
            inputs: Some(Rc::new((left.clone(), right.clone()))),
        }
    }

    /// The best tree for each group of trees that can be joined without a cross product.
    fn join_connected(&self, forest: &[Tree]) -> Vec<Tree> {
        // Indexed by a set of positions in the forest.
        let mut best: Vec<Option<Tree>> = Vec::with_capacity(1 << forest.len());
        best.push(None);
        for chosen in 1_usize..1 << forest.len() {
            let tree = match chosen.is_power_of_two() {
                true => Some(forest[chosen.trailing_zeros() as usize].clone()),
                false => self.best_split(chosen, &best),
            };
            best.push(tree);
        }
        let mut groups = Vec::new();
        let mut left = best.len() - 1;
        while let Some(largest) =
            subsets(left).filter(|at| best[*at].is_some()).max_by_key(|at| at.count_ones())
        {
            groups.extend(best[largest].take());
            left &= !largest;
        }
        groups
    }

    fn best_split(&self, chosen: usize, best: &[Option<Tree>]) -> Option<Tree> {
        let mut cheapest: Option<(&Tree, &Tree, f64)> = None;
        // Keeping the first member on one side visits each split once.
        for part in subsets(chosen & (chosen - 1)) {
            if let (Some(b), Some(a)) = (&best[part], &best[chosen ^ part])
                && let Some(link) = self.link(a, b).filter(|link| *link != Link::Nothing)
            {
                let cost = self.cost(a, b, link);
                if cheapest.is_none_or(|(.., least)| cost < least) {
                    cheapest = Some((a, b, cost));
                }
            }
        }
        cheapest.map(|(a, b, cost)| self.join(a, b, cost))
    }

    /// Joins the two best linked trees that give the fewest rows. Any two that are not attached
    /// can be joined, and in the end they hold what the attached ones require.
    fn join_smallest(&self, forest: &mut Vec<Tree>) {
        let pairs = (0..forest.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
        let linked: Vec<_> =
            pairs.filter_map(|(a, b)| Some((self.link(&forest[a], &forest[b])?, a, b))).collect();
        let best_link = linked.iter().map(|(link, ..)| *link).min();
        let rows = |(_, a, b): &(Link, usize, usize)| self.rows(forest[*a].set | forest[*b].set);
        let candidates = linked.into_iter().filter(|(link, ..)| Some(*link) == best_link);
        if let Some((link, a, b)) = candidates.min_by(|x, y| rows(x).total_cmp(&rows(y))) {
            let second = forest.remove(b);
            forest[a] = self.join(&forest[a], &second, self.cost(&forest[a], &second, link));
        }
    }

    fn plan(&self, tree: &Tree) -> Plan {
        match tree.inputs.as_deref() {
            Some((left, right)) => {
                self.graph.join((left.set, &self.plan(left)), (right.set, &self.plan(right)))
            }
            None => self.graph.relations[tree.set.trailing_zeros() as usize].plan.clone(),
        }
    }
}

/// The subsets of `set` that are not empty.
fn subsets(set: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(set), move |part| Some(part.checked_sub(1)? & set))
        .take_while(|part| *part != 0)
}
