//! Expressions, from the grammar and the terms in scope.

use super::grammar::{Form, FormItem, forms};
use super::{Generator, Kind, Scope};

/// What the placeholders of one form stand for.
struct Place<'a> {
    scope: &'a Scope,
    same: Kind,
    other: Option<Kind>,
    depth: usize,
}

impl Generator {
    pub(super) fn value(&mut self, kind: Kind, scope: &Scope, depth: usize) -> String {
        self.part(|this| match (this.chooser.below(12), depth.checked_sub(1)) {
            (0..=2, _) | (_, None) => this.leaf(kind, scope),
            (_, Some(depth)) if kind == Kind::Variant => this.rule("variant", kind, scope, depth),
            (3 | 4, Some(depth)) => this.rule("any", kind, scope, depth),
            (5, _) if scope.subquery_rows > 0 => match this.subquery(kind, scope) {
                // As in Spark, whether an unknown IN is NULL or false depends on what the optimizer
                // makes of the NOTs around it. Only a filter cannot tell.
                test if kind == Kind::Bool && test.contains("IN (SELECT") => {
                    format!("({test} IS TRUE)")
                }
                value => value,
            },
            (_, Some(depth)) => this.rule(kind.name(), kind, scope, depth),
        })
    }

    pub(super) fn condition(&mut self, scope: &Scope) -> String {
        self.part(|this| match this.chooser.below(8) {
            0 => this.leaf(Kind::Bool, scope),
            1 | 2 if scope.subquery_rows > 0 => this.subquery(Kind::Bool, scope),
            choice => this.rule("bool", Kind::Bool, scope, choice / 3),
        })
    }

    pub(super) fn term(&mut self, kind: Kind, scope: &Scope) -> Option<String> {
        let terms: Vec<_> = scope.terms.iter().filter(|term| term.kind == kind).collect();
        (!terms.is_empty()).then(|| self.chooser.pick(&terms).sql.clone())
    }

    fn leaf(&mut self, kind: Kind, scope: &Scope) -> String {
        let term = if self.chooser.one_in(6) { None } else { self.term(kind, scope) };
        term.unwrap_or_else(|| self.rule(&format!("{} literal", kind.name()), kind, scope, 0))
    }

    /// A form of the rule, whose values have at most `depth` levels.
    pub(super) fn rule(&mut self, name: &str, same: Kind, scope: &Scope, depth: usize) -> String {
        let mut sql = String::new();
        self.write_one_of(forms(name), &mut Place { scope, same, other: None, depth }, &mut sql);
        sql
    }

    fn write_one_of(&mut self, forms: &[Form], place: &mut Place<'_>, sql: &mut String) {
        for piece in &forms[self.chooser.below(forms.len())] {
            match piece {
                FormItem::Text(text) => sql.push_str(text),
                FormItem::OneOf(forms) => self.write_one_of(forms, place, sql),
                FormItem::Rule(name) => sql.push_str(&self.placeholder(name, place)),
            }
        }
    }

    fn placeholder(&mut self, name: &str, place: &mut Place<'_>) -> String {
        let word_if = |wanted, word: &str| if wanted { word.to_owned() } else { String::new() };
        let kind = match name {
            "same" => place.same,
            "other" => *place.other.get_or_insert_with(|| self.kind()),
            "try_" => return word_if(self.chooser.one_in(6) != self.ansi, "try_"),
            "distinct" => {
                return word_if(place.scope.allows_distinct && self.chooser.one_in(3), "DISTINCT ");
            }
            "misleading" => {
                self.traits.misleads_spark = true;
                return String::new();
            }
            "unique" => return place.scope.unique.clone().expect("rows can be told apart"),
            _ => match Kind::NAMED.iter().find(|(_, named)| *named == name) {
                Some((kind, _)) => *kind,
                None => {
                    return self.part(|this| this.rule(name, place.same, place.scope, place.depth));
                }
            },
        };
        self.value(kind, place.scope, place.depth)
    }

    pub(super) fn aggregate(&mut self, kind: Kind, terms: &Scope) -> String {
        self.traits.picks_among_equals = true;
        let scope = Scope { subquery_rows: 0, allows_distinct: true, ..terms.clone() };
        self.part(|this| {
            let depth = this.chooser.below(2);
            let filter = match this.chooser.one_in(6) {
                true => format!(" FILTER (WHERE {})", this.condition(&scope)),
                false => String::new(),
            };
            if kind == Kind::Array && this.chooser.below(3) > 0 {
                let function = this.chooser.pick(&["collect_list", "collect_set"]);
                let element = this.rule("int32", kind, &scope, depth);
                return format!("sort_array({function}({element}){filter})");
            }
            if kind == Kind::Int && this.chooser.one_in(8) {
                return this.rule("sketch", kind, &scope, depth);
            }
            if kind == Kind::Float && this.chooser.one_in(8) {
                return this.rule("percentile", kind, &scope, depth) + &filter;
            }
            this.rule(&format!("{} aggregate", kind.name()), kind, &scope, depth) + &filter
        })
    }

    pub(super) fn window_function(&mut self, kind: Kind, scope: &Scope) -> String {
        self.traits.picks_among_equals = true;
        self.part(|this| {
            let (depth, has_order) = (this.chooser.below(2), scope.unique.is_some());
            let choice = this.chooser.below(6);
            let mut rule = |name: &str| this.rule(name, kind, scope, depth);
            let aggregate = format!("{} aggregate", kind.name());
            match (choice, kind) {
                (1, Kind::Int | Kind::Float) => rule(&format!("{} ranking", kind.name())),
                (2, Kind::Int) if has_order => rule("int numbering"),
                (2 | 3, _) if has_order => rule("positional"),
                (4 | 5, _) if has_order => {
                    format!("{} OVER ({})", rule(&aggregate), rule("window"))
                }
                _ => format!("{} OVER ({})", rule(&aggregate), rule("window with ties")),
            }
        })
    }
}
