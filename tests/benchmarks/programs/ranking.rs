//! usage: ranking LINES. Formats made-up text, splits it again, and ranks its words.
use std::collections::BTreeMap;

fn make_line(number: u64) -> String {
    let words: Vec<String> = (1..=8)
        .map(|word| format!("Word{}", number * word * 7919 % 5003))
        .collect();
    words.join(" ")
}

fn main() {
    let lines: u64 = std::env::args()
        .nth(1)
        .and_then(|text| text.parse().ok())
        .expect("usage: ranking LINES");
    let mut places: BTreeMap<String, Vec<u64>> = BTreeMap::new();
    for number in 1..=lines {
        for word in make_line(number).split_whitespace() {
            places.entry(word.to_lowercase()).or_default().push(number);
        }
    }
    let mut ranking: Vec<_> = places.iter().map(|(word, at)| (at.len(), word)).collect();
    ranking.sort();
    println!("{} {:?}", places.len(), ranking.last());
}
