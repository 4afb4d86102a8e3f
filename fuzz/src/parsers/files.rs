//! Writes damaged files, and gives the statements that read them.

use fastrand::Rng;
use firesteel::Session;
use tempfile::TempDir;

use crate::mutation::{mutated_bytes, with_changed_bytes};
use crate::parquet_file;

const CSV: &[&str] = &[
    "a,b,c,d\n1,\"x, \"\"y\"\"\",2024-01-31,1.5\n-2,\"two\nlines\",2024-02-29 10:00:00,\n3,é,,1e3\n",
    "\u{feff}sep=;\r\nTitle\r\n\r\na;b;c;d\r\n1;'x\\'y';31.01.2024;1.234,50\r\n2;true;31 Jan 2024;(7)\r\n",
    "# note\n1\t x \t1/31/2024\t99999999999999999999\n2\t\\N\t12/1/2024\t-0.5\nTotal\t\t\t3",
];
const CSV_OPTIONS: &[&str] = &[
    "header 'true'",
    "inferSchema 'true'",
    "multiLine 'true'",
    "sep ';'",
    "escape '\"'",
    "comment '#'",
    "ignoreLeadingWhiteSpace 'true'",
    "encoding 'UTF-16'",
    "mode 'DROPMALFORMED'",
    "dateFormat 'dd.MM.yyyy'",
];
const JSON: &[&str] = &[
    "{\"a\":1,\"b\":\"x\\u00e9\\ud83d\\ude00\\n\",\"c\":\"2024-01-31\",\"d\":1.5e2}\n{\"a\":null,\"e\":[[1],[]]}\n",
    "[\n {\"a\": -12345678901234567890, \"e\": {\"f\": [{\"g\": true}, null]}},\n {\"b\": {}, \"d\": NaN}\n]",
    "{'a': 007, b: 'x\\'y', /* c */ \"d\": -Infinity}\r\n\r\n{\"a\": 1, \"a\": \"2\"} {\"c\": 3}",
];
const JSON_OPTIONS: &[&str] = &[
    "multiLine 'true'",
    "prefersDecimal 'true'",
    "primitivesAsString 'true'",
    "allowNumericLeadingZeros 'true'",
    "allowUnquotedFieldNames 'true'",
    "allowUnquotedControlChars 'true'",
    "allowComments 'true'",
    "dropFieldIfAllNull 'true'",
    "mode 'FAILFAST'",
];
const ORC: &[&[u8]] = &[include_bytes!("orc/none.orc"), include_bytes!("orc/snappy.orc")];

pub struct Files {
    folder: TempDir,
    parquet: Vec<Vec<u8>>,
}

impl Files {
    pub fn new(session: &Session) -> Self {
        let table = session.table("t0").unwrap();
        let batches = table.collect().unwrap();
        let parquet = (0..16).map(|style| parquet_file::encode(table.schema(), &batches, style));
        Self { folder: TempDir::new().unwrap(), parquet: parquet.collect() }
    }

    fn write(&self, extension: &str, contents: &[u8]) -> String {
        let path = self.folder.path().join(format!("damaged.{extension}"));
        std::fs::write(&path, contents).unwrap();
        path.display().to_string()
    }

    pub fn csv(&self, random: &mut Rng) -> String {
        self.text("csv", CSV, CSV_OPTIONS, random)
    }

    pub fn json(&self, random: &mut Rng) -> String {
        self.text("json", JSON, JSON_OPTIONS, random)
    }

    fn text(&self, format: &str, samples: &[&str], options: &[&str], random: &mut Rng) -> String {
        let [valid, donor] = [(); 2].map(|()| random.choice(samples).unwrap().as_bytes());
        let path = self.write(format, &mutated_bytes(valid, donor, random));
        if random.u8(..3) == 0 {
            return format!("SELECT * FROM '{path}'");
        }
        let schema = if random.bool() { "(a INT, b STRING, c DATE, d DECIMAL(9, 2))" } else { "" };
        let options = options.iter().filter(|_| random.u8(..5) == 0);
        let options: String = options.map(|option| format!(", {option}")).collect();
        format!(
            "CREATE OR REPLACE TEMPORARY VIEW file {schema} USING {format} \
             OPTIONS (path '{path}'{options});\nSELECT * FROM file"
        )
    }

    pub fn parquet(&self, random: &mut Rng) -> String {
        let valid = random.choice(&self.parquet).unwrap();
        let path = self.write("parquet", &with_changed_bytes(valid, random));
        let filter = random.choice(["true", "id > 9", "s = 'a' OR i IS NULL", "j < 3"]).unwrap();
        format!("SELECT *, i + 1, d * 2, year(dt) FROM '{path}' WHERE {filter}")
    }

    pub fn orc(&self, random: &mut Rng) -> String {
        let valid = random.choice(ORC).unwrap();
        format!(
            "SELECT max(hash(string(struct(*)))) FROM '{}'",
            self.write("orc", &with_changed_bytes(valid, random))
        )
    }
}
