//! The relations of adjacent joins, and the conditions that connect them.

use firesteel_plan::logical::{JoinKind, Node, Plan};
use firesteel_plan::{ColumnId, Expr};
use rustc_hash::FxHashMap;

use crate::estimate::{ColumnEstimate, Estimate, Estimator, key_selectivity};
use crate::optimizer::equivalence::Equivalence;
use crate::optimizer::expressions::{ColumnSet, equal, terms_of};

/// A set of relations, with a bit for each.
pub type Set = u64;

pub struct Member {
    pub plan: Plan,
    /// The semi, anti, mark or left outer join of which it is the right side. Such a join commutes
    /// with the others, once its left side has the columns that its condition uses.
    attached_by: Option<Plan>,
}

/// Joins that may be done in any order, taken apart.
#[derive(Default)]
pub struct Region {
    pub members: Vec<Member>,
    terms: Vec<Expr>,
}

impl Region {
    /// `None` if there is no order to choose.
    pub fn at(plan: &Plan) -> Option<Self> {
        let mut region = Self::default();
        region.add(plan, &mut (Set::BITS - 1));
        (region.members.len() > 2).then_some(region)
    }

    fn add(&mut self, plan: &Plan, joins_left: &mut u32) {
        match plan.node() {
            Node::Filter { condition, input }
                if matches!(input.node(), Node::Join { .. }) && condition.is_deterministic() =>
            {
                self.add(input, joins_left);
                self.terms.extend(terms_of(condition));
            }
            // A single join stays where it is, as it could fail on rows that a later join drops.
            Node::Join { kind, condition, left, right, .. }
                if !matches!(
                    kind,
                    JoinKind::RightOuter | JoinKind::FullOuter | JoinKind::Single
                ) && *joins_left > 0
                    && condition.is_deterministic() =>
            {
                *joins_left -= 1;
                self.add(left, joins_left);
                if *kind == JoinKind::Inner {
                    self.add(right, joins_left);
                    self.terms.extend(terms_of(condition));
                } else {
                    self.members
                        .push(Member { plan: right.clone(), attached_by: Some(plan.clone()) });
                }
            }
            _ => self.members.push(Member { plan: plan.clone(), attached_by: None }),
        }
    }
}

pub struct Relation {
    pub plan: Plan,
    pub rows: f64,
    /// The bytes of a row that are needed above the joins.
    pub width: f64,
    /// The relations with which it shares a class.
    pub neighbours: Set,
    pub attachment: Option<Attachment>,
}

pub struct Attachment {
    kind: JoinKind,
    condition: Expr,
    pub requires: Set,
    pub hashed: bool,
    /// The rows that the join gives for each left row.
    factor: f64,
}

/// A column in a class of equal ones.
struct Key {
    relation: usize,
    column: Expr,
    estimate: ColumnEstimate,
}

/// A condition that is no equality of two columns.
pub struct Predicate {
    term: Expr,
    pub relations: Set,
    /// For an equality, the relations of each side.
    pub sides: Option<(Set, Set)>,
    selectivity: f64,
}

pub struct JoinGraph {
    /// The relations to join, with those from the largest tables first.
    pub relations: Vec<Relation>,
    /// Each has at most one key of a relation, in the order of the relations.
    classes: Vec<Vec<Key>>,
    pub predicates: Vec<Predicate>,
}

fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(first)
    })
}

pub fn is_subset(part: Set, whole: Set) -> bool {
    part & !whole == 0
}

impl JoinGraph {
    pub fn new(region: Region, carried: &ColumnSet, estimator: &Estimator<'_>) -> Self {
        let Region { mut members, terms } = region;
        let size = |member: &Member| estimator.estimate(&member.plan).largest_table();
        members.sort_by(|a, b| size(b).total_cmp(&size(a)));
        let mut owners: FxHashMap<ColumnId, usize> = FxHashMap::default();
        let mut all = estimator.blank();
        for (index, Member { plan, attached_by }) in members.iter().enumerate() {
            owners.extend(plan.output().iter().map(|column| (column.id, index)));
            if let Some(Node::Join { kind: JoinKind::Mark(mark), .. }) =
                attached_by.as_ref().map(Plan::node)
            {
                owners.insert(mark.id, index);
            }
            all.columns.extend(&estimator.estimate(plan).columns);
        }
        let relations_of = |expr: &Expr| {
            let mut set: Set = 0;
            expr.for_each_column(&mut |id| set |= owners.get(&id).map_or(0, |at| 1 << at));
            set
        };
        let relation = |(index, member): (usize, Member)| {
            let columns = member.plan.output().iter().filter(|column| carried.contains(&column.id));
            Relation {
                rows: estimator.rows(&member.plan),
                width: columns.map(|column| column.data_type.repr().width() as f64).sum(),
                neighbours: 0,
                attachment: member
                    .attached_by
                    .and_then(|join| Attachment::of(&join, 1 << index, &relations_of, estimator)),
                plan: member.plan,
            }
        };
        let relations: Vec<_> = members.into_iter().enumerate().map(relation).collect();
        let mut graph = Self { relations, classes: vec![], predicates: vec![] };

        let is_free = |at: usize| graph.relations[at].attachment.is_none();
        let free: Set =
            (0..graph.relations.len()).filter(|at| is_free(*at)).map(|at| 1 << at).sum();
        let mut equivalence = Equivalence::default();
        for term in terms {
            // A term without columns goes to the first relation that can take it.
            let relations = match relations_of(&term) {
                0 => 1 << free.trailing_zeros(),
                used => used,
            };
            match term.as_equal_columns() {
                _ if relations.is_power_of_two() && is_subset(relations, free) => {
                    graph.restrict(relations.trailing_zeros() as usize, term);
                }
                Some((a, b)) if is_subset(relations, free) => equivalence.unite(a, b),
                _ => graph.predicates.push(Predicate {
                    sides: term.as_equality().map(|(a, b)| (relations_of(a), relations_of(b))),
                    selectivity: all.selectivity(&term),
                    relations,
                    term,
                }),
            }
        }
        for class in equivalence.classes() {
            let keys = class.iter().filter_map(|id| {
                let relation = *owners.get(id)?;
                let column = graph.relations[relation].plan.column(*id)?.expr();
                Some(Key { relation, estimate: all.of(&column), column })
            });
            graph.add_class(keys.collect());
        }
        graph
    }

    fn restrict(&mut self, relation: usize, term: Expr) {
        let plan = &mut self.relations[relation].plan;
        *plan = plan.filter(vec![term]);
    }

    fn add_class(&mut self, mut keys: Vec<Key>) {
        keys.sort_by_key(|key| key.relation);
        keys.dedup_by(|second, first| {
            let together = first.relation == second.relation;
            if together {
                self.restrict(first.relation, equal(first.column.clone(), second.column.clone()));
            }
            together
        });
        let all: Set = keys.iter().map(|key| 1 << key.relation).sum();
        keys.iter().for_each(|key| self.relations[key.relation].neighbours |= all);
        self.classes.push(keys);
    }

    /// The attachment, if `set` is just one attached relation.
    pub fn attachment(&self, set: Set) -> Option<&Attachment> {
        let only = set.is_power_of_two().then(|| &self.relations[set.trailing_zeros() as usize])?;
        only.attachment.as_ref()
    }

    /// The rows that the join of `set` gives, in whatever order it is done.
    pub fn rows(&self, set: Set) -> f64 {
        let mut rows = 1.0;
        let mut joined: Vec<Option<ColumnEstimate>> = vec![None; self.classes.len()];
        let mut pairs = Vec::new();
        for index in members(set) {
            let relation = &self.relations[index];
            pairs.clear();
            for (class, so_far) in self.classes.iter().zip(&mut joined) {
                if let Some(key) = class.iter().find(|key| key.relation == index) {
                    pairs.extend(so_far.map(|partner| (partner, key.estimate)));
                    *so_far =
                        Some(so_far.map_or(key.estimate, |other| other.matched(key.estimate)));
                }
            }
            let factor = relation.attachment.as_ref().map_or(relation.rows, |join| join.factor);
            rows *= factor * key_selectivity(&pairs);
        }
        let applied = self.predicates.iter().filter(|test| is_subset(test.relations, set));
        applied.fold(rows, |rows, test| rows * test.selectivity).clamp(1.0, Estimate::MAX_ROWS)
    }

    /// The predicates that can be applied to the join of `a` and `b`, and no sooner.
    pub fn predicates_between(&self, a: Set, b: Set) -> impl Iterator<Item = &Predicate> {
        let applied_in = move |side: Set, test: &Predicate| {
            is_subset(test.relations, side) && self.attachment(side).is_none()
        };
        self.predicates.iter().filter(move |test| {
            is_subset(test.relations, a | b) && !applied_in(a, test) && !applied_in(b, test)
        })
    }

    /// Joins the plans of two sets. If one is an attached relation, it must be the right one.
    pub fn join(&self, (a, left): (Set, &Plan), (b, right): (Set, &Plan)) -> Plan {
        let predicates = self.predicates_between(a, b).map(|test| test.term.clone());
        if let Some(Attachment { kind, condition, .. }) = self.attachment(b) {
            return left
                .join(kind.clone(), right, terms_of(condition))
                .filter(predicates.collect());
        }
        let is_in = |key: &Key, set: Set| set >> key.relation & 1 == 1;
        let spans =
            |class: &&Vec<Key>| [a, b].iter().all(|set| class.iter().any(|k| is_in(k, *set)));
        let classes: Vec<_> = self.classes.iter().filter(spans).collect();
        // Taking all keys from one relation keeps a composite key recognizable.
        let keys_of = |key: &&Key| {
            classes.iter().copied().flatten().filter(|k| k.relation == key.relation).count()
        };
        let keys = classes.iter().filter_map(|class| {
            let key_in = |set| class.iter().rev().filter(|key| is_in(key, set)).max_by_key(keys_of);
            Some(equal(key_in(a)?.column.clone(), key_in(b)?.column.clone()))
        });
        left.join(JoinKind::Inner, right, keys.chain(predicates).collect())
    }
}

impl Attachment {
    fn of(
        join: &Plan,
        own: Set,
        relations_of: &dyn Fn(&Expr) -> Set,
        estimator: &Estimator<'_>,
    ) -> Option<Self> {
        let Node::Join { kind, condition, left, .. } = join.node() else { return None };
        Some(Self {
            kind: kind.clone(),
            condition: condition.clone(),
            requires: relations_of(condition) & !own,
            hashed: condition.conjuncts().iter().any(|term| term.as_equality().is_some()),
            factor: estimator.rows(join) / estimator.rows(left),
        })
    }
}
