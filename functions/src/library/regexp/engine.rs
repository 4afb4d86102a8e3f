//! Compiled patterns, and Java's way of going from match to match.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use fancy_regex::{Captures, RegexBuilder};
use firesteel_types::{Error, Result};
use rustc_hash::FxHashMap;

use super::steps::{self, Steps};
use super::syntax::translate;

const CACHED_PATTERNS: usize = 64;
const COPIES: usize = 64;
/// In a longer text, an automaton is the quicker way to a match without its groups.
const SHORT_TEXT: usize = 256;
/// A search cannot be cancelled, so one that explodes has to give up.
const BACKTRACK_LIMIT: usize = 10_000_000;

pub(in crate::library) struct Regex {
    pub source: String,
    /// Takes `$` for the very end, which an automaton can test.
    plain: Copies,
    /// The pattern for text that ends in a line terminator, if it differs.
    exact: Option<Copies>,
    /// For a pattern with `\G`, the one that goes on after an empty match. It has to search from
    /// there for `\G` to be right, but must not match there again.
    after_empty_match: Option<Copies>,
    /// The plain pattern, if it is simple.
    steps: Option<Steps>,
    /// The name of each group, if it has one, from group 1 on.
    pub groups: Vec<Option<String>>,
    /// Whether a search may run into the limit on backtracking.
    pub can_fail: bool,
}

/// A pattern that each thread compiles when it needs it. Every search changes counters in the
/// compiled form, which threads would otherwise contend for.
struct Copies {
    pattern: String,
    compiled: [OnceLock<Result<Box<fancy_regex::Regex>>>; COPIES],
}

impl Copies {
    fn new(pattern: String) -> Self {
        Self { pattern, compiled: [const { OnceLock::new() }; COPIES] }
    }

    fn get(&self, source: &str) -> Result<&fancy_regex::Regex> {
        let own = &self.compiled[THREAD_NUMBER.with(|number| number % COPIES)];
        own.get_or_init(|| compile(source, &self.pattern).map(Box::new))
            .as_deref()
            .map_err(Error::clone)
    }
}

static THREADS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static THREAD_NUMBER: usize = THREADS.fetch_add(1, Relaxed);
    static RECENT: RefCell<FxHashMap<String, Arc<Regex>>> = RefCell::default();
}

impl Regex {
    pub fn cached(source: &str) -> Result<Arc<Self>> {
        RECENT.with_borrow_mut(|recent| {
            if let Some(regex) = recent.get(source) {
                return Ok(Arc::clone(regex));
            }
            if recent.len() == CACHED_PATTERNS {
                recent.clear();
            }
            let regex = Arc::new(Self::new(source)?);
            recent.insert(source.to_owned(), Arc::clone(&regex));
            Ok(regex)
        })
    }

    fn new(source: &str) -> Result<Self> {
        let (plain, exact) = (translate(source, false)?, translate(source, true)?);
        let regex = Self {
            source: source.to_owned(),
            after_empty_match: (exact.refers_to_last_match)
                .then(|| Copies::new(format!(r"(?!\G)(?:{})", exact.pattern))),
            exact: (exact.pattern != plain.pattern).then(|| Copies::new(exact.pattern)),
            steps: Steps::new(&plain.pattern).filter(|_| !exact.backtracks),
            plain: Copies::new(plain.pattern),
            groups: exact.groups,
            can_fail: exact.backtracks,
        };
        regex.plain.get(source)?;
        Ok(regex)
    }

    /// The byte that the pattern stands for, if it is no more than that.
    pub fn as_one_byte(&self) -> Option<u8> {
        self.steps.as_ref().filter(|_| self.exact.is_none())?.as_one_byte()
    }

    fn exact_for(&self, text: &str) -> Option<&Copies> {
        let ends_line = |_: &_| text.ends_with(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']);
        self.exact.as_ref().filter(ends_line)
    }

    fn for_text(&self, text: &str) -> Result<&fancy_regex::Regex> {
        self.exact_for(text).unwrap_or(&self.plain).get(&self.source)
    }

    /// The outcome of a search by steps, unless it is left to the automaton.
    #[inline]
    fn by_steps(
        &self,
        text: &str,
        from: usize,
        with_groups: bool,
    ) -> Option<Option<steps::Groups>> {
        let pays = with_groups || text.len() <= SHORT_TEXT;
        let steps = self.steps.as_ref().filter(|_| pays && self.exact_for(text).is_none())?;
        steps.find(text, from).ok()
    }

    fn gave_up(&self, cause: fancy_regex::Error) -> Error {
        let message = format!("The search for '{}' takes too much work: {cause}.", self.source);
        Error::new("INVALID_PARAMETER_VALUE.PATTERN", message)
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        if let Some(found) = self.by_steps(text, 0, false) {
            return Ok(found.is_some());
        }
        self.for_text(text)?.is_match(text).map_err(|cause| self.gave_up(cause))
    }

    /// Finding the groups of each match takes longer, so it is done only `with_groups`.
    pub fn matches<'t>(
        &self,
        text: &'t str,
        with_groups: bool,
    ) -> impl Iterator<Item = Result<Match<'t>>> {
        let (mut has_ended, mut last) = (false, None::<Range<usize>>);
        std::iter::from_fn(move || {
            // An empty match may follow another match directly, but not another empty one.
            let found = match &last {
                _ if has_ended => return None,
                None => self.find(text, 0, with_groups),
                Some(last) if last.is_empty() => self.find_after(text, last.end, with_groups),
                Some(last) => self.find(text, last.end, with_groups),
            };
            last = found.as_ref().ok().and_then(|found| Some(found.as_ref()?.range.clone()));
            has_ended = last.is_none();
            found.transpose()
        })
    }

    /// The next match after an empty one at `at`.
    fn find_after<'t>(
        &self,
        text: &'t str,
        at: usize,
        with_groups: bool,
    ) -> Result<Option<Match<'t>>> {
        match (text[at..].chars().next(), &self.after_empty_match) {
            (None, _) => Ok(None),
            (_, Some(own)) => self.find_by_automaton(own.get(&self.source)?, text, at, with_groups),
            (Some(skipped), None) => self.find(text, at + skipped.len_utf8(), with_groups),
        }
    }

    #[inline]
    fn find<'t>(&self, text: &'t str, from: usize, with_groups: bool) -> Result<Option<Match<'t>>> {
        match self.by_steps(text, from, with_groups) {
            Some(found) => Ok(found.and_then(|groups| {
                Some(Match { range: groups.get(0)?, text, groups: Groups::OfSteps(groups) })
            })),
            None => self.find_by_automaton(self.for_text(text)?, text, from, with_groups),
        }
    }

    fn find_by_automaton<'t>(
        &self,
        regex: &fancy_regex::Regex,
        text: &'t str,
        from: usize,
        with_groups: bool,
    ) -> Result<Option<Match<'t>>> {
        let found = match with_groups {
            true => regex
                .captures_from_pos(text, from)
                .map(|groups| (groups.as_ref().and_then(|all| all.get(0)), groups)),
            false => regex.find_from_pos(text, from).map(|whole| (whole, None)),
        };
        let (whole, groups) = found.map_err(|cause| self.gave_up(cause))?;
        let groups = Groups::OfAutomaton(groups);
        Ok(whole.map(|whole| Match { range: whole.range(), text, groups }))
    }
}

fn compile(source: &str, translated: &str) -> Result<fancy_regex::Regex> {
    let built = RegexBuilder::new(translated).backtrack_limit(BACKTRACK_LIMIT).build();
    built.map_err(|cause| Error::not_implemented(format!("The pattern '{source}' ({cause})")))
}

pub(in crate::library) struct Match<'t> {
    pub range: Range<usize>,
    text: &'t str,
    groups: Groups<'t>,
}

enum Groups<'t> {
    OfSteps(steps::Groups),
    /// `None` if they were not asked for.
    OfAutomaton(Option<Captures<'t, str>>),
}

impl<'t> Match<'t> {
    /// What the group matched, if it took part. Group 0 is the whole match.
    pub fn group(&self, index: usize) -> Option<&'t str> {
        match &self.groups {
            _ if index == 0 => Some(&self.text[self.range.clone()]),
            Groups::OfSteps(groups) => Some(&self.text[groups.get(index)?]),
            Groups::OfAutomaton(groups) => Some(groups.as_ref()?.get(index)?.as_str()),
        }
    }
}
