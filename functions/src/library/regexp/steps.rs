//! Matches a simple pattern by trying its steps in turn, which on a short text is several times as
//! fast as an automaton that finds groups. It allocates nothing, and it gives up after work that is
//! linear in the text, so that the automaton takes over wherever it would have to go back far.

use std::ops::Range;

use memchr::memmem::Finder;
use regex_syntax::hir::{self, Hir, HirKind, Look, Repetition};

/// With group 0, the whole match.
const MOST_GROUPS: usize = 10;
const MOST_STEPS: usize = 200;
/// Each choice that may have to be taken back is a call.
const MOST_DEPTH: usize = 100;
const WORK_FOR_EACH_BYTE: usize = 8;
const UNSET: u32 = u32::MAX;

pub(super) struct Steps {
    steps: Vec<Step>,
    start: Start,
}

enum Step {
    Literal(Box<[u8]>),
    Run {
        class: Class,
        min: usize,
        max: usize,
        is_greedy: bool,
    },
    /// Goes on at the first position, and if that fails at the second.
    Either(usize, usize),
    Jump(usize),
    /// Notes the position in this place of [`Groups`].
    Save(usize),
    AtStart,
    AtEnd,
    Done,
}

/// Where a match may start.
enum Start {
    OfText,
    Literal(Box<Finder<'static>>),
    /// At one of these bytes.
    Among(Box<[bool; 256]>),
    Anywhere,
}

struct Class {
    /// False for all bytes but ASCII.
    ascii: Box<[bool; 256]>,
    others: Vec<(char, char)>,
}

/// Where each group starts and ends.
#[derive(Clone, Copy)]
pub(super) struct Groups([u32; 2 * MOST_GROUPS]);

impl Groups {
    pub fn get(&self, group: usize) -> Option<Range<usize>> {
        let &[start, end] = self.0.as_chunks().0.get(group)?;
        (start != UNSET && end != UNSET).then_some(start as usize..end as usize)
    }
}

/// The search has taken too much work.
pub(super) struct GaveUp;

impl Steps {
    /// `None` for a `pattern`, in the syntax of the `regex` crate, that is not simple.
    pub fn new(pattern: &str) -> Option<Self> {
        let (hir, mut steps) = (regex_syntax::parse(pattern).ok()?, Vec::new());
        add(&hir, &mut steps)?;
        steps.push(Step::Done);
        Some(Self { start: Start::of(&steps), steps })
    }

    pub fn as_one_byte(&self) -> Option<u8> {
        match self.steps.as_slice() {
            [Step::Literal(bytes), Step::Done] if let [only] = **bytes => Some(only),
            _ => None,
        }
    }

    /// The first match from the byte `from` on.
    pub fn find(&self, text: &str, mut from: usize) -> Result<Option<Groups>, GaveUp> {
        let (bytes, groups) = (text.as_bytes(), Groups([UNSET; _]));
        let work_left = WORK_FOR_EACH_BYTE * (text.len() - from) + MOST_STEPS;
        let mut search = Search { steps: &self.steps, text, groups, work_left };
        while from <= text.len() {
            let skipped = match &self.start {
                Start::OfText => (from == 0).then_some(0),
                Start::Literal(literal) => literal.find(&bytes[from..]),
                Start::Among(first) => {
                    bytes[from..].iter().position(|byte| first[usize::from(*byte)])
                }
                Start::Anywhere => Some(0),
            };
            let Some(start) = skipped.map(|skipped| from + skipped) else { break };
            if text.is_char_boundary(start)
                && let Some(end) = search.run(0, start, 0)?
            {
                search.groups.0[..2].copy_from_slice(&[start as u32, end as u32]);
                return Ok(Some(search.groups));
            }
            from = start + 1;
        }
        Ok(None)
    }
}

fn add(hir: &Hir, steps: &mut Vec<Step>) -> Option<()> {
    match hir.kind() {
        _ if steps.len() > MOST_STEPS => return None,
        HirKind::Empty => {}
        HirKind::Literal(hir::Literal(bytes)) => steps.push(Step::Literal(bytes.clone())),
        HirKind::Class(_) => {
            steps.push(Step::Run { class: Class::of(hir)?, min: 1, max: 1, is_greedy: true });
        }
        HirKind::Look(Look::Start) => steps.push(Step::AtStart),
        HirKind::Look(Look::End) => steps.push(Step::AtEnd),
        HirKind::Look(_) => return None,
        HirKind::Capture(capture) => {
            let group = Some(capture.index as usize).filter(|group| *group < MOST_GROUPS)?;
            steps.push(Step::Save(2 * group));
            add(&capture.sub, steps)?;
            steps.push(Step::Save(2 * group + 1));
        }
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| add(part, steps))?,
        HirKind::Alternation(choices) => {
            let ((last, others), mut jumps) = (choices.split_last()?, Vec::new());
            for choice in others {
                let fork = placeholder(steps);
                add(choice, steps)?;
                jumps.push(placeholder(steps));
                steps[fork] = Step::Either(fork + 1, steps.len());
            }
            add(last, steps)?;
            jumps.into_iter().for_each(|jump| steps[jump] = Step::Jump(steps.len()));
        }
        HirKind::Repetition(repetition) => add_repetition(repetition, steps)?,
    }
    Some(())
}

fn add_repetition(repetition: &Repetition, steps: &mut Vec<Step>) -> Option<()> {
    let &Repetition { min, max, greedy: is_greedy, ref sub } = repetition;
    if let Some(class) = Class::of(sub) {
        let (min, max) = (min as usize, max.map_or(usize::MAX, |max| max as usize));
        steps.push(Step::Run { class, min, max, is_greedy });
        return Some(());
    }
    // Engines differ on a repetition of something that may be empty.
    if max != Some(1) && sub.properties().minimum_len().is_none_or(|length| length == 0) {
        return None;
    }
    (0..min).try_for_each(|_| add(sub, steps))?;
    let mut forks = Vec::new();
    for _ in 0..max.map_or(1, |max| max - min) {
        forks.push(placeholder(steps));
        add(sub, steps)?;
    }
    steps.extend(max.is_none().then(|| Step::Jump(forks[0])));
    for fork in forks {
        let (more, enough) = (fork + 1, steps.len());
        steps[fork] =
            if is_greedy { Step::Either(more, enough) } else { Step::Either(enough, more) };
    }
    Some(())
}

/// Adds a step that is set later, and gives its position.
fn placeholder(steps: &mut Vec<Step>) -> usize {
    steps.push(Step::Done);
    steps.len() - 1
}

impl Class {
    /// `None` unless `hir` matches exactly one character.
    fn of(hir: &Hir) -> Option<Self> {
        let ranges = match hir.kind() {
            HirKind::Class(hir::Class::Unicode(class)) => {
                Vec::from_iter(class.iter().map(|range| (range.start(), range.end())))
            }
            HirKind::Literal(hir::Literal(bytes)) => {
                let only = str::from_utf8(bytes).ok()?.parse().ok()?;
                vec![(only, only)]
            }
            _ => return None,
        };
        let has =
            |byte: u8| ranges.iter().any(|(low, high)| (*low..=*high).contains(&char::from(byte)));
        let ascii = Box::new(std::array::from_fn(|byte| byte < 128 && has(byte as u8)));
        Some(Self {
            ascii,
            others: ranges.into_iter().filter(|(_, high)| !high.is_ascii()).collect(),
        })
    }

    /// The position after the character at `at`, if that is in the class.
    #[inline(always)]
    fn after(&self, text: &str, at: usize) -> Option<usize> {
        let byte = *text.as_bytes().get(at)?;
        if self.ascii[usize::from(byte)] {
            return Some(at + 1);
        }
        if byte.is_ascii() { None } else { self.after_other(text, at) }
    }

    fn after_other(&self, text: &str, at: usize) -> Option<usize> {
        let character = text[at..].chars().next()?;
        let (low, _) =
            self.others.get(self.others.partition_point(|(_, high)| *high < character))?;
        (*low <= character).then(|| at + character.len_utf8())
    }
}

impl Start {
    fn of(steps: &[Step]) -> Self {
        match steps.iter().find(|step| !matches!(step, Step::Save(_))) {
            Some(Step::AtStart) => return Self::OfText,
            Some(Step::Literal(bytes)) => {
                return Self::Literal(Box::new(Finder::new(bytes).into_owned()));
            }
            _ => {}
        }
        let (mut first, mut pending) = (Box::new([false; 256]), vec![0]);
        let mut is_seen = vec![false; steps.len()];
        while let Some(at) = pending.pop() {
            match &steps[at] {
                _ if std::mem::replace(&mut is_seen[at], true) => {}
                Step::Literal(bytes) => first[usize::from(bytes[0])] = true,
                Step::Run { class, min, .. } => {
                    for (byte, is_first) in first.iter_mut().enumerate() {
                        *is_first |= class.ascii[byte] || byte >= 0xc0 && !class.others.is_empty();
                    }
                    pending.extend((*min == 0).then_some(at + 1));
                }
                Step::Either(one, other) => pending.extend([one, other]),
                Step::Jump(to) => pending.push(*to),
                Step::Save(_) | Step::AtStart => pending.push(at + 1),
                Step::AtEnd | Step::Done => return Self::Anywhere,
            }
        }
        Self::Among(first)
    }
}

struct Search<'a> {
    steps: &'a [Step],
    text: &'a str,
    groups: Groups,
    work_left: usize,
}

impl Search<'_> {
    fn spend(&mut self, work: usize) -> Result<(), GaveUp> {
        self.work_left = self.work_left.checked_sub(work).ok_or(GaveUp)?;
        Ok(())
    }

    /// Where the match ends that goes on with `step` at the byte `at`. If there is none, the groups
    /// are as they were.
    fn run(
        &mut self,
        mut step: usize,
        mut at: usize,
        depth: usize,
    ) -> Result<Option<usize>, GaveUp> {
        if depth > MOST_DEPTH {
            return Err(GaveUp);
        }
        let (steps, text) = (self.steps, self.text);
        loop {
            self.spend(1)?;
            match &steps[step] {
                Step::Literal(bytes) => {
                    let rest = &text.as_bytes()[at..];
                    if rest.len() < bytes.len() || bytes.iter().zip(rest).any(|(a, b)| a != b) {
                        return Ok(None);
                    }
                    at += bytes.len();
                }
                Step::Run { class, min, max, is_greedy } => {
                    for _ in 0..*min {
                        let Some(after) = class.after(text, at) else { return Ok(None) };
                        at = after;
                    }
                    self.spend(*min)?;
                    if max > min {
                        return match is_greedy {
                            true => self.longest_first(class, max - min, step + 1, at, depth + 1),
                            false => self.shortest_first(class, max - min, step + 1, at, depth + 1),
                        };
                    }
                }
                Step::Either(first, second) => {
                    if let Some(end) = self.run(*first, at, depth + 1)? {
                        return Ok(Some(end));
                    }
                    step = *second;
                    continue;
                }
                Step::Jump(to) => {
                    step = *to;
                    continue;
                }
                Step::Save(place) => {
                    let before = std::mem::replace(&mut self.groups.0[*place], at as u32);
                    let end = self.run(step + 1, at, depth + 1)?;
                    if end.is_none() {
                        self.groups.0[*place] = before;
                    }
                    return Ok(end);
                }
                Step::AtStart if at > 0 => return Ok(None),
                Step::AtEnd if at < text.len() => return Ok(None),
                Step::AtStart | Step::AtEnd => {}
                Step::Done => return Ok(Some(at)),
            }
            step += 1;
        }
    }

    /// Takes up to `most` characters of `class`, and gives them back until the steps from `next` match.
    #[inline(always)]
    fn longest_first(
        &mut self,
        class: &Class,
        most: usize,
        next: usize,
        start: usize,
        depth: usize,
    ) -> Result<Option<usize>, GaveUp> {
        let (mut at, mut count) = (start, 0);
        while count < most
            && let Some(after) = class.after(self.text, at)
        {
            (at, count) = (after, count + 1);
        }
        self.spend(count)?;
        loop {
            let end = self.run(next, at, depth)?;
            if end.is_some() || at == start {
                return Ok(end);
            }
            at = self.text.floor_char_boundary(at - 1);
        }
    }

    fn shortest_first(
        &mut self,
        class: &Class,
        mut most: usize,
        next: usize,
        mut at: usize,
        depth: usize,
    ) -> Result<Option<usize>, GaveUp> {
        loop {
            let end = self.run(next, at, depth)?;
            match class.after(self.text, at) {
                Some(after) if end.is_none() && most > 0 => (at, most) = (after, most - 1),
                _ => return Ok(end),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(random: &mut fastrand::Rng, depth: u8) -> String {
        let atoms = ["a", "b", "é", "ab", "[ab]", "[^a]", ".", "^", "$", "[a-é]"];
        let counts = ["", "", "", "?", "*", "+", "??", "*?", "+?", "{2}", "{1,2}", "{0,2}?"];
        let piece = |random: &mut fastrand::Rng| {
            let atom = match random.u8(0..if depth == 0 { 1 } else { 5 }) {
                0..=2 => format!("(?:{})", random.choice(atoms).unwrap()),
                3 => format!("({})", pattern(random, depth - 1)),
                _ => format!("(?:{}|{})", pattern(random, depth - 1), pattern(random, depth - 1)),
            };
            atom + random.choice(counts).unwrap()
        };
        (0..random.u8(1..4)).map(|_| piece(random)).collect()
    }

    #[test]
    fn random_patterns_find_the_groups_that_an_automaton_finds() {
        let (mut random, mut compared) = (fastrand::Rng::with_seed(7), 0);
        for _ in 0..600 {
            let pattern = pattern(&mut random, 2);
            let Some(steps) = Steps::new(&pattern) else { continue };
            let automaton = regex::Regex::new(&pattern).unwrap();
            for _ in 0..12 {
                let letters = (0..random.u8(0..9)).map(|_| random.choice(['a', 'b', 'é', '€']));
                let text = String::from_iter(letters.flatten());
                let from = text.floor_char_boundary(random.usize(0..3));
                let Ok(found) = steps.find(&text, from) else { continue };
                let expected = automaton.captures_at(&text, from);
                for group in 0..automaton.captures_len() {
                    let expected = expected.as_ref().and_then(|all| Some(all.get(group)?.range()));
                    assert_eq!(found.and_then(|it| it.get(group)), expected, "{pattern} in {text}");
                }
                compared += 1;
            }
        }
        assert!(compared > 3000, "{compared}");
    }

    #[test]
    fn a_search_that_would_explode_gives_up() {
        assert!(Steps::new("(a+)+b").unwrap().find(&"a".repeat(40), 0).is_err());
    }
}
