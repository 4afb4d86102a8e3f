//! Our own Parquet decoder and encoder, each against its counterpart in the `parquet` crate.

use std::fs::File;
use std::path::{Path, PathBuf};

use firesteel::arrow_array::RecordBatch;
use firesteel::{DataFrame, Engine, Session};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::{Compression, Encoding};
use parquet::file::metadata::PageIndexPolicy;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::properties::{WriterProperties, WriterVersion};
use tempfile::TempDir;

use crate::support::{builder, run, text};

/// NULLs and empty lists at each level; values that repeat, that never do, and that stop doing so.
fn rows(session: &Session, count: usize) -> DataFrame {
    let sql = format!(
        "SELECT id, int(id % 97) AS few, nullif(id * 7919 % 1000, 0) AS sparse, if(id % 3 = 0, NULL, id % 2 = 0) AS flag,
           if(id % 11 = 0, NULL, 'größe ' || if(id < 20000, string(id % 50), md5(string(id)) || repeat('x', id % 150))) AS text,
           CAST(id % 300 - 150.5 AS DECIMAL(30, 2)) AS wide, float(id % 40) AS ratio,
           if(id % 7 = 0, NULL, named_struct('a', nullif(id % 5, 0), 'b', if(id % 4 = 0, NULL, named_struct('c', 'c' || id % 3)))) AS record,
           if(id % 6 = 0, NULL, transform(slice(array(1, 2, 3), 1, int(id % 4)), n -> if((id + n) % 5 = 0, NULL,
             named_struct('n', n, 'inner', if((id + n) % 9 = 0, NULL, array_repeat(nullif(string(id % 4), '1'), n - 1)))))) AS lists,
           if(id % 8 = 0, NULL, map_filter(map('k', nullif(id % 3, 0), 'l', id), (k, v) -> id % 5 > 0)) AS entries
         FROM range({count})"
    );
    session.sql(&sql).unwrap()
}

/// Of all values and their rows, in any order.
fn digest(frame: &DataFrame) -> String {
    let sums = frame.select_expr(["count(*)", "sum(hash(to_json(struct(*))))"]).unwrap();
    text(sums.stream()).unwrap()
}

fn one_thread() -> Session {
    builder(Engine::Interpreted).threads(1).build().unwrap()
}

fn only_file(folder: &Path) -> PathBuf {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files =
        Vec::from_iter(paths.filter(|path| path.extension().is_some_and(|it| it == "parquet")));
    assert_eq!(files.len(), 1);
    files[0].clone()
}

fn peer_reader(folder: &Path) -> ParquetRecordBatchReaderBuilder<File> {
    let options = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Optional);
    ParquetRecordBatchReaderBuilder::try_new_with_options(
        File::open(only_file(folder)).unwrap(),
        options,
    )
    .unwrap()
}

#[test]
fn another_reader_finds_the_rows_that_were_written() {
    let folder = TempDir::new().unwrap();
    let codecs = ["none", "gzip", "zstd", "lz4", "lz4_raw", "brotli"].map(|codec| (codec, 300, 1));
    for (codec, count, threads) in
        [("snappy", 40_000, 1), ("snappy", 5000, 3)].into_iter().chain(codecs)
    {
        let session = builder(Engine::Interpreted).threads(threads).build().unwrap();
        let (frame, path) =
            (rows(&session, count), folder.path().join(format!("{codec}{threads}")));
        frame.coalesce(1).unwrap().write().option("compression", codec).parquet(&path).unwrap();
        let batches: Vec<RecordBatch> =
            peer_reader(&path).build().unwrap().map(Result::unwrap).collect();
        session.register_batches("read", batches[0].schema(), &batches).unwrap();
        let (expected, own) =
            (digest(&frame), session.read().parquet(path.to_str().unwrap()).unwrap());
        assert_eq!(digest(&session.table("read").unwrap()), expected, "{codec}");
        assert_eq!(digest(&own), expected, "{codec}");
    }
}

#[test]
fn only_values_that_repeat_get_a_dictionary_and_each_page_has_its_bounds() {
    let (session, folder) = (one_thread(), TempDir::new().unwrap());
    let sql = "SELECT id, nullif(id DIV 10000, 1) AS step, if(id < 20000, 0, id) AS late FROM range(140000)";
    session.sql(sql).unwrap().write().mode("overwrite").parquet(folder.path()).unwrap();
    let metadata = peer_reader(folder.path()).metadata().clone();
    assert_eq!(
        Vec::from_iter(metadata.row_groups().iter().map(|it| it.num_rows())),
        [131_072, 8928]
    );
    let uses = |column: usize| {
        let used = *metadata.row_group(0).column(column).page_encoding_stats_mask().unwrap();
        [Encoding::PLAIN_DICTIONARY, Encoding::PLAIN].map(|encoding| used.is_set(encoding))
    };
    assert_eq!([0, 1, 2].map(uses), [[false, true], [true, false], [true, true]]);

    let ColumnIndexMetaData::INT64(steps) = &metadata.column_index().unwrap()[0][1] else {
        panic!()
    };
    let pages = metadata.offset_index().unwrap()[0][1].page_locations();
    assert_eq!(
        Vec::from_iter(pages.iter().map(|page| page.first_row_index / 16_384)),
        [0, 1, 2, 3, 4, 5, 6, 7]
    );
    let of_page =
        |at| (steps.min_value(at).copied(), steps.max_value(at).copied(), steps.null_count(at));
    assert_eq!(
        [0, 1].map(of_page),
        [(Some(0), Some(0), Some(6384)), (Some(2), Some(3), Some(3616))]
    );
}

#[test]
fn text_that_is_not_utf8_keeps_its_bytes() {
    let (session, folder) = (one_thread(), TempDir::new().unwrap());
    for (name, ending) in [("coded", "''"), ("plain", "string(id)")] {
        let path = folder.path().join(name);
        let sql = format!("SELECT string(X'61FF') || {ending} AS text, id FROM range(50000)");
        session.sql(&sql).unwrap().write().parquet(&path).unwrap();
        session.register_path("t", path.to_str().unwrap()).unwrap();
        assert_eq!(run(&session, "SELECT DISTINCT hex(left(text, 2)) FROM t"), "61FF");
        // Where a page index rules pages out, another decoder reads the rest.
        let sql = "SELECT hex(left(text, 2)) FROM t WHERE id = 49999 AND text > string(X'61F0')";
        assert_eq!(run(&session, sql), "61FF");
    }
}

#[test]
fn the_pages_of_another_writer_give_all_rows_or_those_that_are_picked() {
    let (session, folder) = (one_thread(), TempDir::new().unwrap());
    let frame = rows(&session, 22_000).drop(["wide"]).unwrap();
    let batches = frame.collect().unwrap();
    // The second leaves out whole batches, and the third picks few rows of each.
    let filters = ["true", "id IN (3, 100, 21999)", "few = 5 AND sparse > 0"];
    let expected = filters.map(|filter| digest(&frame.filter(filter).unwrap()));
    for (version, codec, page_rows, dictionary_bytes) in [
        (WriterVersion::PARQUET_1_0, Compression::SNAPPY, 700, 2000),
        (WriterVersion::PARQUET_1_0, Compression::ZSTD(<_>::default()), 30_000, 1 << 30),
        (WriterVersion::PARQUET_2_0, Compression::SNAPPY, 3000, 1 << 30),
    ] {
        let path = folder.path().join(format!("{page_rows}.parquet"));
        let properties = WriterProperties::builder()
            .set_writer_version(version)
            .set_compression(codec)
            .set_write_batch_size(100)
            .set_data_page_row_count_limit(page_rows)
            .set_dictionary_page_size_limit(dictionary_bytes)
            .set_statistics_enabled(parquet::file::properties::EnabledStatistics::None);
        let file = File::create(&path).unwrap();
        let mut writer =
            ArrowWriter::try_new(file, frame.schema(), Some(properties.build())).unwrap();
        batches.iter().for_each(|batch| writer.write(batch).unwrap());
        writer.close().unwrap();
        let read = session.read().parquet(path.to_str().unwrap()).unwrap();
        assert_eq!(
            filters.map(|filter| digest(&read.filter(filter).unwrap())),
            expected,
            "{page_rows}"
        );
    }
}
