//! Counts the words of a file, a folder or a glob: `cargo run --example word_count [PATH]`.

use std::cmp::Reverse;

use firesteel::{Result, Session};

fn main() -> Result<()> {
    let license = concat!(env!("CARGO_MANIFEST_DIR"), "/LICENSE");
    let path = std::env::args().nth(1).unwrap_or_else(|| license.to_owned());

    let counts = Session::new()?
        .text_file(&path)?
        .flat_map(|line| {
            let words = line.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
            Vec::from_iter(words.map(|word| (word.to_lowercase(), 1_u64)))
        })
        .reduce_by_key(|a, b| a + b);

    // All of these jobs read the same finished shuffle, so the text is read once.
    println!("{} different words", counts.count()?);
    let ranked = counts.map(|(word, count)| ((Reverse(count), word), ())).sort_by_key()?;
    for (Reverse(count), word) in ranked.keys().take(10)? {
        println!("{count:>8} {word}");
    }
    print!("\n{}", ranked.to_debug_string());
    Ok(())
}
