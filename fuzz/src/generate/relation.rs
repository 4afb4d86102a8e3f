//! `FROM` clauses, and subqueries in expressions.

use super::{Generator, Kind, Scope, Source, Term};

pub(super) struct Relation {
    pub sql: String,
    pub scope: Scope,
    pub most_rows: usize,
    /// The aliases that a hint can name.
    pub joined: Vec<String>,
}

impl Relation {
    fn of(source: Source, alias: String) -> Self {
        let qualified = |term: Term| Term { sql: format!("{alias}.{}", term.sql), ..term };
        let terms = source.columns.into_iter().map(qualified).collect();
        let unique = source.has_id.then(|| format!("{alias}.id"));
        Self {
            sql: format!("{} {alias}", source.sql),
            scope: Scope { terms, unique, ..Scope::default() },
            most_rows: source.most_rows,
            joined: vec![alias],
        }
    }
}

fn both(left: &Scope, right: &Scope) -> Scope {
    let unique = left.unique.as_ref().zip(right.unique.as_ref());
    Scope {
        terms: [&left.terms[..], &right.terms].concat(),
        unique: unique.map(|(left, right)| format!("{left}, {right}")),
        ..Scope::default()
    }
}

impl Generator {
    /// It has about `budget` rows at most, whatever its conditions let through.
    pub(super) fn relation(&mut self, budget: usize, depth: usize) -> Relation {
        self.part(|this| {
            let mut relation = this.single_relation(budget, depth);
            for _ in 0..this.chooser.pick(&[0, 0, 0, 0, 1, 1, 1, 2, 3]) {
                if relation.most_rows * 2 <= budget {
                    relation = this.part(|this| this.join(relation, budget, depth));
                }
            }
            if this.chooser.one_in(20) {
                this.part(|this| this.explode(relation))
            } else if this.chooser.one_in(40) {
                this.part(|this| this.explode_variant(relation))
            } else {
                relation
            }
        })
    }

    fn single_relation(&mut self, budget: usize, depth: usize) -> Relation {
        let source = self.part(|this| {
            if depth > 0 && this.chooser.one_in(3) {
                let kinds = [vec![Kind::Int], this.kinds(4)].concat();
                let query = this.query(&kinds, budget, depth - 1);
                return Source { sql: format!("({})", query.sql), ..query };
            }
            let fewest = this.sources.iter().map(|source| source.most_rows).min().unwrap_or(0);
            let fitting = this.sources.iter().filter(|it| it.most_rows <= budget.max(fewest));
            this.chooser.pick(&fitting.collect::<Vec<_>>()).clone()
        });
        Relation::of(source, self.new_name('r'))
    }

    fn join(&mut self, left: Relation, budget: usize, depth: usize) -> Relation {
        self.traits.may_stop_early = true;
        let kinds = ["", "", "", "LEFT ", "LEFT ", "RIGHT ", "FULL ", "SEMI ", "ANTI ", "CROSS "];
        let mut kind = self.chooser.pick(&kinds);
        let (right, lateral) = match (kind, self.chooser.one_in(10)) {
            ("" | "LEFT ", true) => {
                (self.lateral(&left.scope, budget / left.most_rows), "LATERAL ")
            }
            _ => (self.single_relation(budget / left.most_rows, depth), ""),
        };
        let mut on = String::new();
        if kind != "CROSS " && lateral.is_empty() {
            on = format!(" ON {}", self.link(&left.scope, &right.scope));
        }
        let (scope, most_rows) = match kind {
            "SEMI " | "ANTI " => (left.scope, left.most_rows),
            _ => (both(&left.scope, &right.scope), left.most_rows * right.most_rows + 1),
        };
        if kind.is_empty() && !on.is_empty() {
            kind = "INNER ";
        }
        let sql = format!("{} {kind}JOIN {lateral}{}{on}", left.sql, right.sql);
        Relation { sql, scope, most_rows, joined: [left.joined, right.joined].concat() }
    }

    fn explode(&mut self, input: Relation) -> Relation {
        let (array, name) = (self.value(Kind::Array, &input.scope, 1), self.new_name('x'));
        let outer = self.chooser.pick(&["", "OUTER "]);
        let mut terms = input.scope.terms;
        terms.push(Term { sql: format!("{name}.element"), kind: Kind::Int });
        Relation {
            sql: format!("{} LATERAL VIEW {outer}explode({array}) {name} AS element", input.sql),
            scope: Scope { terms, ..Scope::default() },
            most_rows: input.most_rows * 4,
            joined: input.joined,
        }
    }

    fn explode_variant(&mut self, input: Relation) -> Relation {
        let (variant, name) = (self.value(Kind::Variant, &input.scope, 1), self.new_name('x'));
        let outer = self.chooser.pick(&["", "_outer"]);
        let mut terms = input.scope.terms;
        for (column, kind) in [("pos", Kind::Int), ("key", Kind::String), ("value", Kind::Variant)]
        {
            terms.push(Term { sql: format!("{name}.{column}"), kind });
        }
        Relation {
            sql: format!("{} JOIN LATERAL variant_explode{outer}({variant}) {name}", input.sql),
            scope: Scope { terms, ..Scope::default() },
            most_rows: input.most_rows * 4,
            joined: input.joined,
        }
    }

    /// A condition on both sides: mostly equal keys, at times with more.
    fn link(&mut self, left: &Scope, right: &Scope) -> String {
        self.part(|this| {
            let first = this.comparison(left, right);
            match this.chooser.below(12) {
                6 => format!("{first} AND {}", this.comparison(left, right)),
                7 => format!("{first} OR {}", this.comparison(left, right)),
                8 => format!("{first} AND {}", this.condition(&both(left, right))),
                9 => format!("{first} AND {}", this.condition(right)),
                10 => format!("{first} AND {}", this.condition(left)),
                11 => this.condition(&both(left, right)),
                _ => first,
            }
        })
    }

    fn comparison(&mut self, left: &Scope, right: &Scope) -> String {
        self.part(|this| {
            let (kind, depth) = (this.kind(), usize::from(this.chooser.one_in(4)));
            let operator = this.chooser.pick(&["=", "=", "=", "=", "=", "<=>", "<", ">=", "<>"]);
            let has_kind = |scope: &Scope| scope.terms.iter().any(|term| term.kind == kind);
            let kind = if has_kind(left) && has_kind(right) { kind } else { Kind::Int };
            let [left, right] = [left, right].map(|scope| {
                let term = if depth == 0 { this.term(kind, scope) } else { None };
                term.unwrap_or_else(|| this.value(kind, scope, depth))
            });
            if kind == Kind::String && this.chooser.one_in(3) {
                let collation = this.rule("collation", kind, &Scope::default(), 0);
                return format!("({left}) COLLATE {collation} {operator} {right}");
            }
            format!("{left} {operator} {right}")
        })
    }

    /// The `FROM` and `WHERE` of a subquery, which mostly uses the columns of `outer`.
    fn correlated(&mut self, outer: &Scope, budget: usize) -> Relation {
        self.traits.may_stop_early = true;
        let depth = usize::from(self.chooser.one_in(4));
        let mut inner = self.relation(budget, depth);
        let outer = Scope { terms: outer.terms.clone(), ..Scope::default() };
        let condition = match self.chooser.below(8) {
            0 => return inner,
            1 => self.condition(&inner.scope),
            2 => {
                let nesting =
                    Scope { subquery_rows: budget / inner.most_rows, ..inner.scope.clone() };
                format!("{} AND {}", self.link(&outer, &inner.scope), self.condition(&nesting))
            }
            _ => self.link(&outer, &inner.scope),
        };
        inner.sql += &format!(" WHERE {condition}");
        inner
    }

    fn lateral(&mut self, outer: &Scope, budget: usize) -> Relation {
        let source = self.part(|this| {
            let (kinds, input) = (this.kinds(3), this.correlated(outer, budget));
            let query = match this.chooser.one_in(2) {
                true => this.grouping(&kinds, input),
                false => this.projection(&kinds, input),
            };
            let has_limit = this.chooser.one_in(4);
            this.traits.misleads_spark |= has_limit;
            let query = if has_limit { this.limited(query) } else { query };
            Source { sql: format!("({})", query.sql), ..query }
        });
        Relation::of(source, self.new_name('r'))
    }

    pub(super) fn subquery(&mut self, kind: Kind, outer: &Scope) -> String {
        let Relation { sql: from, scope, .. } = self.correlated(outer, outer.subquery_rows);
        let outer = Scope { subquery_rows: 0, ..outer.clone() };
        let not = self.chooser.pick(&["", "NOT "]);
        match (kind, self.chooser.below(6)) {
            (Kind::Bool, 0..=1) => format!("({not}EXISTS (SELECT 1 FROM {from}))"),
            (Kind::Bool, choice @ 2..=4) => {
                let kinds = self.kinds(if choice == 4 { 2 } else { 1 });
                let [tested, listed] = [&outer, &scope].map(|scope| {
                    let values = kinds.iter().map(|kind| self.value(*kind, scope, choice % 2));
                    values.collect::<Vec<_>>().join(", ")
                });
                format!("(({tested}) {not}IN (SELECT {listed} FROM {from}))")
            }
            (_, 5) => {
                (self.traits.picks_among_equals, self.traits.misleads_spark) = (true, true);
                let value = self.value(kind, &scope, 1);
                let direction = self.rule("direction", kind, &scope, 0);
                format!("(SELECT {value} AS c0 FROM {from} ORDER BY c0{direction} LIMIT 1)")
            }
            _ => format!("(SELECT {} FROM {from})", self.aggregate(kind, &scope)),
        }
    }
}
