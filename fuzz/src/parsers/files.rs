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
    "unescapedQuoteHandling 'BACK_TO_DELIMITER'",
    "singleVariantColumn 'v'",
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
const XML: &[&str] = &[
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<rs>\n<r k='1'><a>1</a><b>é&amp;&#65;<![CDATA[<]]></b></r>\n<r/></rs>",
    "<!DOCTYPE rs [<!ENTITY e 'x'>]><rs><!-- c --><g><r><c>2024-01-31</c><d>1.5</d>t<d u=\"&e;\"/></r></g></rs>",
    "\u{feff}<r><n:a>1</n:a><r><?p i?><b><e>x</e></b></r></r>\r\n<r><a> 2 </a></r>",
];
const XML_OPTIONS: &[&str] = &[
    "multiLine 'false'",
    "prefersDecimal 'true'",
    "ignoreNamespace 'true'",
    "excludeAttribute 'true'",
    "singleVariantColumn 'v'",
    "wildcardColName 'b'",
    "mode 'FAILFAST'",
];
const ORC: &[&[u8]] = &[include_bytes!("orc/none.orc"), include_bytes!("orc/snappy.orc")];

/// Most are not compressed, so that damage reaches their values.
const AVRO_CODECS: [&str; 10] = [
    "uncompressed",
    "uncompressed",
    "uncompressed",
    "uncompressed",
    "uncompressed",
    "snappy",
    "deflate",
    "bzip2",
    "xz",
    "zstandard",
];
/// It has what no schema that firesteel makes has.
const AVRO_SCHEMA: &str = r#"{"type": "record", "name": "a.Node", "fields": [
    {"name": "e", "aliases": ["f"], "default": "B", "type": {"type": "enum", "name": "E", "symbols": ["A", "B"], "default": "A"}},
    {"name": "u", "default": 1, "type": ["int", "null", {"type": "fixed", "name": "F", "size": 2, "logicalType": "decimal", "precision": 4}]},
    {"name": "m", "default": {"k": [1.5]}, "type": {"type": "map", "values": {"type": "array", "items": ["float", "double"]}}},
    {"name": "t", "default": 0, "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "next", "default": null, "type": ["null", "Node"]}]}"#;
const AVRO_VALUE: &[u8] =
    b"\x02\x04\x01\x02\x02\x02k\x02\0\0\0\xc0\x3f\0\0\x7f\x02\0\0\x06\0\x02\0";

pub struct Files {
    folder: TempDir,
    parquet: Vec<Vec<u8>>,
    avro: Vec<Vec<u8>>,
}

impl Files {
    pub fn new(session: &Session) -> Self {
        let table = session.table("t0").unwrap();
        let batches = table.collect().unwrap();
        let parquet = (0..16).map(|style| parquet_file::encode(table.schema(), &batches, style));
        let avro = AVRO_CODECS.map(|codec| avro_file(session, codec)).to_vec();
        Self { folder: TempDir::new().unwrap(), parquet: parquet.collect(), avro }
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

    pub fn xml(&self, random: &mut Rng) -> String {
        self.text("xml", XML, XML_OPTIONS, random)
    }

    fn text(&self, format: &str, samples: &[&str], options: &[&str], random: &mut Rng) -> String {
        let [valid, donor] = [(); 2].map(|()| random.choice(samples).unwrap().as_bytes());
        let path = self.write(format, &mutated_bytes(valid, donor, random));
        let needed = if format == "xml" { ", rowTag 'r'" } else { "" };
        if needed.is_empty() && random.u8(..3) == 0 {
            return format!("SELECT * FROM '{path}'");
        }
        let schema = if random.bool() { "(a INT, b STRING, c DATE, d DECIMAL(9, 2))" } else { "" };
        let options = options.iter().filter(|_| random.u8(..5) == 0);
        let options: String = options.map(|option| format!(", {option}")).collect();
        format!(
            "CREATE OR REPLACE TEMPORARY VIEW file {schema} USING {format} \
             OPTIONS (path '{path}'{needed}{options});\nSELECT * FROM file"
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

    /// A file, or a value and its schemas.
    pub fn avro(&self, random: &mut Rng) -> String {
        if random.bool() {
            let valid = random.choice(&self.avro).unwrap();
            let path = self.write("avro", &with_changed_bytes(valid, random));
            let columns = random.choice(["*", "id", "s, dt"]).unwrap();
            return format!("SELECT max(hash(string(struct({columns})))) FROM '{path}'");
        }
        let [value, written, read] = [AVRO_VALUE, AVRO_SCHEMA.as_bytes(), AVRO_SCHEMA.as_bytes()]
            .map(|valid| {
                let bytes = if random.u8(..3) == 0 {
                    with_changed_bytes(valid, random)
                } else {
                    valid.to_vec()
                };
                String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")))
            });
        let options = format!(
            "'recursiveFieldMaxDepth', '{}', 'avroSchema', string(X'{read}')",
            random.u8(1..4)
        );
        format!("SELECT string(from_avro(X'{value}', string(X'{written}'), map({options})))")
    }
}

fn avro_file(session: &Session, codec: &str) -> Vec<u8> {
    let folder = TempDir::new().unwrap();
    // Avro has no variants.
    let rows = session.sql("SELECT /*+ COALESCE(1) */ * EXCEPT (va) FROM t0").unwrap();
    let writer = rows.write().format("avro").mode("overwrite").option("compression", codec);
    writer.save(folder.path()).unwrap();
    let mut paths = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let mut bytes = std::fs::read(paths.find(|path| path.extension().is_some()).unwrap()).unwrap();
    // The marker is random, and a seed must give the same file each time.
    let marker = *bytes.last_chunk::<16>().unwrap();
    while let Some(start) = bytes.windows(marker.len()).position(|window| window == marker) {
        bytes[start..][..marker.len()].copy_from_slice(b"the block's end.");
    }
    bytes
}
